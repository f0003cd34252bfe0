#include "codegen/folds.h"

#include <bit>

#include "codegen/scaled_products.h"
#include "codegen/signals.h"

namespace lcd::codegen {

using analysis::Carry;
using analysis::Combiner;
using detail::Operator;

TupleVariable::TupleVariable(Emitter& e, const Tuple& initial)
    : fields_(llvm::map_to_vector(initial, [&](Val field) { return e.variable(field); })) {}

Tuple TupleVariable::get() const {
  return llvm::map_to_vector(fields_, [](const Variable& field) { return field.get(); });
}

void TupleVariable::set(const Tuple& tuple) const {
  for (auto [field, value] : llvm::zip_equal(fields_, tuple)) field.set(value);
}

Tuple Fold::identity() const {
  Tuple tuple;
  for (const Carry& carry : carries_) {
    const Type type = carry.in.getType();
    // A comparison with the NaN that `min` starts from would never let a value in.
    tuple.push_back(
        e.wrap(carry.kind == Carry::Kind::Best && type.isFloat()
                   ? frontend::numberConstant(e.b, type, carry.combiner == Combiner::Min ? INFINITY : -INFINITY)
                   : analysis::identityOf(e.b, carry.combiner, type)));
  }
  return tagged(tuple, [&](const Carry&) { return e.i64(-1); });
}

Tuple Fold::tagged(Tuple values, llvm::function_ref<Val(const Carry&)> placeOf) const {
  for (const Carry& carry : carries_)
    if (carry.hasTag()) values.push_back(carry.isScaled() ? e.i64(0) : placeOf(carry));
  return values;
}

Tuple Fold::startingAt(const Tuple& values) const {
  return tagged(values, [&](const Carry&) { return e.i64(0); });
}

Tuple Fold::valuesOf(const Tuple& tuple) const {
  Tuple values;
  std::size_t tag = carries_.size();
  for (auto [carry, value] : llvm::zip(carries_, tuple)) {
    values.push_back(carry.isScaled() ? unscaled(e, {value, tuple[tag]}) : value);
    tag += carry.hasTag();
  }
  return values;
}

Tuple Fold::combine(const Tuple& a, const Tuple& b) const {
  Tuple result = a;
  std::size_t place = carries_.size();
  for (auto [k, carry] : llvm::enumerate(carries_)) {
    if (carry.isScaled()) {
      const Scaled product = multiply(e, {a[k], a[place]}, {b[k], b[place]});
      result[k] = product.value;
      result[place++] = product.exponent;
      continue;
    }
    if (!carry.taken) result[k] = e.wrap(analysis::combine(e.b, carry.combiner, a[k], b[k]));
    if (carry.kind != Carry::Kind::Best) continue;
    const auto compare = [&](Operator op, Val x, Val y) {
      return e.wrap(frontend::applyOperator(e.b, op, e.integer(1), {x, y}));
    };
    const Val isBetter =
        carry.combiner == Combiner::Min ? compare(Operator::Less, b[k], a[k]) : compare(Operator::Less, a[k], b[k]);
    const Val winsTie = carry.lastOfEqualsWins ? b[place] > a[place] : b[place] < a[place];
    const Val takesB = (b[place] >= 0) & ((a[place] < 0) | isBetter | (compare(Operator::Equal, a[k], b[k]) & winsTie));
    for (auto [field, other] : llvm::enumerate(carries_))
      if (other.taken == carry.taken) result[field] = e.select(takesB, b[field], a[field]);
    result[place] = e.select(takesB, b[place], a[place]);
    ++place;
  }
  return result;
}

Tuple Fold::select(Val condition, const Tuple& a, const Tuple& b) const {
  Tuple result;
  for (auto [x, y] : llvm::zip_equal(a, b)) result.push_back(e.select(condition, x, y));
  return result;
}

Tuple Fold::masked(Val counts, const Tuple& tuple) const { return counts ? select(counts, tuple, identity()) : tuple; }

Tuple Fold::fromLane(const Tuple& tuple, int mask) const {
  return llvm::map_to_vector(tuple, [&](Val field) { return exchange(e, field, e.i32(mask)); });
}

void Fold::shareByWarp(const Tuple& total) const {
  const int lanes = e.target().lanes();
  const Val thread = e.target().thread(e);
  e.when((thread & (lanes - 1)) == 0, [&] { store(total, sharedList(), thread >> std::countr_zero<unsigned>(lanes)); });
  e.target().blockBarrier(e);
}

Tuple Fold::across(Tuple tuple, int width) const {
  const int lanes = e.target().lanes();
  for (int mask = 1; mask < std::min(width, lanes); mask *= 2) tuple = combine(tuple, fromLane(tuple, mask));
  if (width <= lanes || tuple.empty()) return tuple;
  const int warps = width / lanes;
  const int rounded = static_cast<int>(std::bit_ceil<unsigned>(warps));
  shareByWarp(tuple);
  const Val warp = e.target().thread(e) & (rounded - 1);
  tuple = masked(warp < warps, load(sharedList(), e.min(warp, e.i32(warps - 1))));
  e.target().blockBarrier(e);
  return across(tuple, rounded);
}

Fold::Prefix Fold::scanLanes(const Tuple& tuple) const {
  Prefix prefix{identity(), tuple};
  for (int mask = 1; mask < e.target().lanes(); mask *= 2) {
    const Tuple other = fromLane(prefix.total, mask);
    prefix.before = select((e.target().thread(e) & mask) != 0, combine(other, prefix.before), prefix.before);
    prefix.total = combine(prefix.total, other);
  }
  return prefix;
}

Fold::Prefix Fold::scanWarps(const Tuple& total, int threads) const {
  const int lanes = e.target().lanes();
  shareByWarp(total);
  Prefix prefix{identity(), identity()};
  for (const int warp : llvm::seq(threads / lanes)) {
    prefix.before = select(e.target().thread(e) >= warp * lanes, prefix.total, prefix.before);
    prefix.total = combine(prefix.total, load(sharedList(), e.i32(warp)));
  }
  e.target().blockBarrier(e);
  return prefix;
}

void Fold::store(const Tuple& tuple, Val list, Val position) const {
  const Val start = e.at(list, position, tuple.size() * kFieldBytes);
  for (auto [k, field] : llvm::enumerate(tuple)) e.store(field, e.at(start, e.i64(k), kFieldBytes));
}

Tuple Fold::load(Val list, Val position) const {
  Tuple tuple = identity();
  const Val start = e.at(list, position, tuple.size() * kFieldBytes);
  for (auto [k, field] : llvm::enumerate(tuple)) field = e.load(field.getType(), e.at(start, e.i64(k), kFieldBytes));
  return tuple;
}

Val Fold::sharedList() const { return e.at(e.target().sharedMemory(e), e.i64(1), kNestListsOffset); }

}  // namespace lcd::codegen
