// Shared virtual memory and USM: when the host may touch it, and when it may end.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kSvmNotMapped{"svm-not-mapped", Severity::error,
                             "put clEnqueueSVMMap and clEnqueueSVMUnmap around the host's use."};
constexpr Rule kDeviceMemoryOnHost{"device-memory-on-host", Severity::error,
                                   "copy it with clEnqueueMemcpyINTEL, or make it a shared or host allocation."};
constexpr Rule kSvmFreeInUse{
    "svm-free-in-use", Severity::error,
    "free a block once, after waiting for its users: clSVMFree and clMemFreeINTEL do not wait."};

Verdict& report_freed(const Storage& storage, const Origin& free, const Origin& use, Findings& out) {
  return out.add(kSvmFreeInUse, use, "{} is given {}, which was already freed", use.call, storage.name)
      .related("freed by", free)
      .created(storage);
}

}  // namespace

void check_svm_touch(const Touch& touch, const Model& model, Findings& out) {
  const model::ObjectPtr block = model.svm_at(touch.bytes.begin);
  if (!block || block->storage->kind != Storage::Kind::coarse_svm) return;
  const Storage& storage = *block->storage;
  const Range bytes = touch.bytes - storage.host;
  const auto covers = [&](const MapPtr& map) { return map->open_to_host() && map->bytes.overlaps(bytes); };
  if (storage.maps.find(bytes, covers)) return;
  if (storage.usm) {
    out.add(kDeviceMemoryOnHost, touch.origin, "{} byte {} of {} ({}), which only the device may touch", action(touch),
            bytes.begin, block->name, amount(storage.size))
        .created(storage);
    return;
  }
  out.add(kSvmNotMapped, touch.origin, "{} byte {} of {} ({}, coarse-grained), which is not mapped", action(touch),
          bytes.begin, block->name, amount(storage.size))
      .created(storage)
      .missing("clEnqueueSVMMap before the access");
}

void check_svm_pointer(std::uintptr_t pointer, const Model& model, const Origin& use, Findings& out) {
  if (const model::StoragePtr storage = model.freed_svm_at(pointer)) report_freed(*storage, *storage->freed, use, out);
}

void check_svm_still_there(const Command& command, const Model&, Findings& out) {
  for (const Access& access : command.accesses) {
    const Storage& storage = *access.object->storage;
    if (!storage.is_svm()) continue;
    const auto frees_it_first = [&](const Access& other) {
      return other.command->kind == Command::Kind::svm_free && model::Order::happens_before(*other.command, command);
    };
    if (storage.freed) {
      report_freed(storage, *storage.freed, command.origin, out).at_once();
    } else if (const Access* free =
                   command.will_be_gated() ? storage.log.find(access.bytes.bounds(), frees_it_first) : nullptr) {
      report_freed(storage, free->command->origin, command.origin, out);
    }
  }
}

void check_svm_free(const model::MemObject& block, const Command* free_command, const Origin& call, Findings& out) {
  const Storage& storage = *block.storage;
  const auto outlasts = [&](const Access& access) {
    return !free_command || unordered(*access.command, *free_command);
  };
  const Access* user = storage.log.find(block.extent, outlasts);
  if (!user) return;
  Verdict& verdict = out.add(kSvmFreeInUse, call, "{} is freed while a command can still use it", block.name);
  verdict.related("still used by", user->command->origin).created(storage);
  verdict.missing_wait_for(*user->command);
  if (free_command) verdict.unless_host_orders(*user->command, *free_command);
}

void check_indirect_users(const model::MemObject& block, const Model& model, const Origin& call, Findings& out) {
  for (const model::NodePtr& node : model.indirect_users_of(block)) {
    const Command& launch = model::as_command(node);
    if (!launch.pending() || launch.uncertain() || launch.queue->context != block.context ||
        launch.origin.step < block.created.step)
      continue;
    out.add(kSvmFreeInUse, call, "{} is freed while a kernel with indirect access counts as using it", block.name)
        .related("still used by", launch.origin)
        .created(*block.storage)
        .missing_wait_for(launch)
        .at_most(Severity::warning);
    return;
  }
}

}  // namespace clsan::rules
