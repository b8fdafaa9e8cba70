#include "layer/kernels/arguments.h"

#include "layer/checker/checker.h"
#include "layer/driver/queries.h"

namespace clsan::layer {
namespace {

using Kind = rewrite::Parameter::Kind;
using Way = Kernel::Argument::Way;

constexpr std::uint64_t kAnyUse = rewrite::kLoads | rewrite::kStores;
constexpr std::uint64_t kNoLimit = ~std::uint64_t{0};

rewrite::Extent extent_of(std::uint64_t start, std::uint64_t size, std::uint64_t uses) {
  return {start, size, 0, size << rewrite::kPlainShift | uses};
}

std::uint64_t uses_of(const model::MemObject& object) {
  return (object.kernels_read ? rewrite::kLoads : 0U) | (object.kernels_write ? rewrite::kStores : 0U);
}

rewrite::Extent extent_of(const Kernel::Argument& argument, Kind kind) {
  if (kind == Kind::local) return extent_of(0, argument.size, kAnyUse);
  const model::MemObject* object = argument.object.get();
  const std::uintptr_t address = address_of(argument.svm_pointer);
  if (object && !object->opaque) {
    const std::size_t place = address == 0 ? object->extent.begin : address - object->storage->host;
    const Range bounds = bounds_of(*object);
    return extent_of(place - bounds.begin, bounds.size(), uses_of(*object));
  }
  if (address == 0 && argument.bytes().find_first_not_of('\0') == std::string::npos) return extent_of(0, 0, kAnyUse);
  exceeded(Budget::untraced_pointers);
  return extent_of(address, kNoLimit, kAnyUse);
}

void require(cl_int status) {
  if (status != CL_SUCCESS) throw Unchecked(fmt::format("the driver refuses an argument of its twin ({})", status));
}

}  // namespace

TwinArguments::TwinArguments(const Kernel& kernel, Twin& twin, const Traits& traits)
    : kernel_(kernel), twin_(twin), has_unlisted_memory_(traits.has_system_svm || checker().model.has_unknown_memory) {
  if (kernel.has_unseen_settings) throw Unchecked("it was given to a function that clsan does not model");
  const std::vector<rewrite::Parameter>& parameters = twin.description.parameters;
  if (parameters.size() != kernel.arguments.size()) throw Unchecked("Clang sees other parameters than the driver");
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const Kernel::Argument& argument = kernel.arguments[index];
    if (argument.way == Way::unset) throw Unchecked("an argument is not set");
    if (argument.object && (argument.object->dangling() || argument.object->storage->freed))
      throw Unchecked("an argument has been released");
    extents_.push_back(parameters[index].is_pointer() ? extent_of(argument, parameters[index].kind)
                                                      : rewrite::Extent{});
  }
  if (twin.description.looks_up) list_svm_blocks();
}

void TwinArguments::list_svm_blocks() {
  const auto declare = [&](const model::ObjectPtr& object) {
    if (const model::ObjectPtr block = object ? object->storage->svm_block.lock() : nullptr;
        block && !block->storage->freed)
      declared_blocks_.push_back(extent_of(block->storage->host, block->storage->size, uses_of(*block)));
  };
  for (const auto& blocks : kernel_.declared) std::ranges::for_each(blocks, declare);
  std::ranges::for_each(kernel_.arguments, declare, &Kernel::Argument::object);

  const model::Model& model = checker().model;
  all_table_ = twin_.all_blocks;
  if (all_table_.svm_changes == model.svm_changes && all_table_.indirect == kernel_.indirect.to_ulong()) return;
  // A program that allocates before each launch must not pay for all its blocks each time.
  constexpr std::size_t kBlocksPerCall = 256;
  const std::uint64_t calls = model.svm_changes - all_table_.svm_changes + ++twin_.all_blocks.launches_without;
  if (calls * kBlocksPerCall < model.svm_blocks.size()) {
    all_table_ = {};
    has_unlisted_memory_ = true;
    return;
  }
  all_table_.svm_changes = model.svm_changes;
  all_table_.indirect = kernel_.indirect.to_ulong();
  new_blocks_.emplace();
  model.svm_blocks.for_each([&](const void*, const model::ObjectPtr& block) {
    const model::Storage& storage = *block->storage;
    const bool is_declared = storage.usm && kernel_.indirect[index_of(*storage.usm)];
    new_blocks_->push_back(extent_of(storage.host, storage.size, is_declared ? kAnyUse : rewrite::kUndeclared));
  });
}

Twin::BlockTable TwinArguments::upload(std::vector<rewrite::Extent>& blocks) const {
  std::ranges::sort(blocks, {}, &rewrite::Extent::start);
  Owned<cl_mem> buffer =
      blocks.empty() ? nullptr : twin_.device->buffer(blocks.size() * sizeof blocks[0], blocks.data());
  if (!buffer && !blocks.empty()) require(CL_MEM_OBJECT_ALLOCATION_FAILURE);
  return {std::move(buffer), static_cast<cl_uint>(blocks.size()), all_table_.svm_changes, 0, all_table_.indirect};
}

void TwinArguments::set(const Twin::Instance& instance, const Traces& traces) {
  cl_kernel handle = instance.kernel.get();
  cl_uint next = 0;
  const auto add = [&](const auto& value) { require(driver().clSetKernelArg(handle, next++, sizeof value, &value)); };
  const auto add_buffer = [&](cl_mem buffer) {
    if (buffer) buffer_indices_.push_back(next);
    require(driver().clSetKernelArg(handle, next++, sizeof(cl_mem), &buffer));
  };
  const std::vector<rewrite::Parameter>& parameters = twin_.description.parameters;
  for (const Kernel::Argument& argument : kernel_.arguments) {
    if (parameters[next].kind == Kind::buffer && argument.way == Way::value) buffer_indices_.push_back(next);
    const void* value = argument.way == Way::value ? argument.bytes().data() : nullptr;
    const auto set_pointer = argument.set_usm_pointer ? argument.set_usm_pointer : driver().clSetKernelArgSVMPointer;
    require(argument.way == Way::svm ? set_pointer(handle, next++, argument.svm_pointer)
                                     : driver().clSetKernelArg(handle, next++, argument.size, value));
  }
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (!parameters[index].is_pointer()) continue;
    rewrite::Extent extent = extents_[index];
    cl_mem shadow = traces.describe(index, extent);
    add(extent);
    add_buffer(shadow);
  }
  if (new_blocks_) {
    all_table_ = upload(*new_blocks_);
    checker().transact([&](Findings&) { twin_.all_blocks = all_table_; });
  }
  declared_table_ = upload(declared_blocks_);
  add_buffer(instance.report.get());
  add(cl_uint{instance.stamp});
  for (const Twin::BlockTable* table : {&all_table_, &declared_table_}) {
    add_buffer(table->buffer.get());
    add(table->count);
  }
  add(has_unlisted_memory_);
  for (const auto& [name, value] : kernel_.exec_info)
    require(driver().clSetKernelExecInfo(handle, name, value.size(), value.data()));
}

bool TwinArguments::clear(cl_kernel twin_kernel) const {
  for (std::size_t index = 0; index < kernel_.arguments.size(); ++index) {
    if (kernel_.arguments[index].object && twin_.description.parameters[index].kind != Kind::buffer) return false;
  }
  cl_mem none = nullptr;
  return kernel_.exec_info.empty() && std::ranges::all_of(buffer_indices_, [&](cl_uint index) {
           return driver().clSetKernelArg(twin_kernel, index, sizeof(cl_mem), &none) == CL_SUCCESS;
         });
}

}  // namespace clsan::layer
