#pragma once

#include "codegen/packed_operands.h"

namespace lcd::codegen {

/// A block's work in the staged form: the panel of its ticket.
void emitPanel(const PackedMemory& memory, const Ticket& ticket);

}  // namespace lcd::codegen
