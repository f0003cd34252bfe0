include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Lcd_Dialect : Dialect {
  let name = "lcd";
  let cppNamespace = "::lcd::ir";
  let summary = "Serial loop nests over arrays";
  let description = [{
    Arrays, accesses and mapped loops. Inner loops and branches are `scf`, and arithmetic is `arith`, `math` and
    `complex`. Every `scf.for` counts from 0 in steps of 1, and its location carries its name.
  }];
  let useDefaultTypePrinterParser = 1;
}

def Lcd_Array : TypeDef<Lcd_Dialect, "Array"> {
  let mnemonic = "array";
  let parameters = (ins "::mlir::Type":$element);
  let assemblyFormat = "`<` $element `>`";
}

def Lcd_Variable : TypeDef<Lcd_Dialect, "Variable"> {
  let mnemonic = "var";
  let parameters = (ins "::mlir::Type":$element);
  let assemblyFormat = "`<` $element `>`";
}

class Lcd_Op<string mnemonic, list<Trait> traits = []> : Op<Lcd_Dialect, mnemonic, traits>;

class HoldsType<string container, string value, string holder> : TypesMatchWith<
    "the value has the element type", container, value, "::llvm::cast<" # holder # ">($_self).getElement()">;

def Lcd_VarOp : Lcd_Op<"var", [HoldsType<"variable", "value", "VariableType">]> {
  let summary = "Declares a traced variable; none is left once the program is in SSA form";
  let arguments = (ins AnyType:$value);
  let results = (outs Lcd_Variable:$variable);
}

def Lcd_GetOp : Lcd_Op<"get", [HoldsType<"variable", "value", "VariableType">]> {
  let arguments = (ins Lcd_Variable:$variable);
  let results = (outs AnyType:$value);
}

def Lcd_SetOp : Lcd_Op<"set", [HoldsType<"variable", "value", "VariableType">]> {
  let arguments = (ins Lcd_Variable:$variable, AnyType:$value);
}

def Lcd_AllocOp : Lcd_Op<"alloc"> {
  let summary = "Creates an array with undefined contents; `id` continues the numbering of the parameters";
  let arguments = (ins I64:$size, I32Attr:$id);
  let results = (outs Lcd_Array:$array);
  let assemblyFormat = "$id `[` $size `]` attr-dict `:` qualified(type($array))";
}

def Lcd_SizeOp : Lcd_Op<"size", [Pure]> {
  let summary = "The number of elements, or one word of a tensor's shape";
  let arguments = (ins Lcd_Array:$array, OptionalAttr<I32Attr>:$shape_word);
  let results = (outs I64:$size);
  let assemblyFormat = "$array attr-dict `:` type($array)";
}

def Lcd_ElementOp : Lcd_Op<"element", [Pure, SameVariadicOperandSize]> {
  let summary = "The offset, if each subscript is within its extent; else a negative index that names the culprit";
  let description = [{ Different subscripts have different offsets, so proofs need not look at strides. }];
  let arguments = (ins I64:$offset, I64:$first, Variadic<I64>:$subscripts, Variadic<I64>:$extents);
  let results = (outs I64:$index);
  let assemblyFormat = "$offset `at` `(` $subscripts `)` `from` $first `within` `(` $extents `)` attr-dict";
}

def Lcd_LoadOp : Lcd_Op<"load", [HoldsType<"array", "value", "ArrayType">,
                                 DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Reads an element; `unchanging` marks pattern and coefficient arrays, which no store can reach";
  let arguments = (ins Lcd_Array:$array, I64:$index, UnitAttr:$unchanging);
  let results = (outs AnyType:$value);
  let assemblyFormat = "(`unchanging` $unchanging^)? $array `[` $index `]` attr-dict `:` type($array)";
}

def Lcd_StoreOp : Lcd_Op<"store", [HoldsType<"array", "value", "ArrayType">, MemoryEffects<[MemWrite]>]> {
  let arguments = (ins Lcd_Array:$array, I64:$index, AnyType:$value);
  let assemblyFormat = "$array `[` $index `]` `=` $value attr-dict `:` type($array)";
}

def Lcd_AtomicOp : Lcd_Op<"atomic", [HoldsType<"array", "value", "ArrayType">,
                                     HoldsType<"array", "expected", "ArrayType">, HoldsType<"array", "old", "ArrayType">,
                                     MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Changes an element, in any order among tasks, and gives its old value; `kind` is a `detail::Atomic`";
  let arguments = (ins Lcd_Array:$array, I64:$index, AnyType:$value, AnyType:$expected, I32Attr:$kind);
  let results = (outs AnyType:$old);
  let assemblyFormat = "$kind $array `[` $index `]` `,` $value `,` $expected attr-dict `:` type($array)";
}

def Lcd_RequireOp : Lcd_Op<"require", [MemoryEffects<[MemWrite]>]> {
  let summary = "Records a failure unless the condition holds, and carries on";
  let arguments = (ins I1:$condition, I64:$index, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message `,` $index attr-dict";
  let hasCanonicalizeMethod = 1;
}

def Lcd_TasksOp : Lcd_Op<"tasks", [NoTerminator, SingleBlock, RecursiveMemoryEffects]> {
  let summary = "A mapped loop: it means its iterations in order, and each is a task";
  let description = [{
    ```mlir
    lcd.tasks %n {
    ^bb0(%i: i64):
      lcd.store %x[%i] = %zero : <f64>
    }
    ```
  }];
  let arguments = (ins I64:$count);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$count $region attr-dict";
  let extraClassDeclaration = [{
    ::mlir::Value getTask() { return getBody()->getArgument(0); }
  }];
}

def Lcd_PhaseOp : Lcd_Op<"phase", [NoTerminator, SingleBlock, RecursiveMemoryEffects]> {
  let summary = "Consecutive mapped loops, launched together; the scalars are what the host passes to them";
  let arguments = (ins Variadic<AnyType>:$scalars);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "(`(` $scalars^ `:` type($scalars) `)`)? $region attr-dict";
}
