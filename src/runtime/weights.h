#pragma once

#include "graph/program.h"

namespace rush {

/// Whether both are the same elements, in the same sizes and order.
bool is_same_view(const TensorBase& a, const TensorBase& b);

/// Tells the graph which of its weights share memory. Two names for one tensor become one value.
void link_shared_weights(ExportedProgram& program);

/// Replaces the CPU tensors that are mapped from the file, or otherwise borrowed, with copies.
/// Those overlap as they did.
void copy_out_of_file(Stack& tensors, const ExportedProgram& program);

/// Replaces the CPU tensors with the same views of copies of their storages on `device`.
void upload(Stack& tensors, Device device, const ExportedProgram& program);

/// The same views, of copies of the whole storages.
Stack copy_storages(const Stack& tensors);

}  // namespace rush
