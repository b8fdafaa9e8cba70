// Host memory that ends while OpenCL still needs it.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kHostMemoryFreed{"host-memory-freed", Severity::error,
                                "keep the memory until the program has waited for every command that uses it."};

}  // namespace

void check_memory_gone(Range bytes, const Model& model, const Origin& origin, bool frame_ended, Findings& out) {
  // A transfer that overflows its block is reported as that, and is no reason to keep the neighbours.
  const HostAccess* transfer = model.host_accesses.find(bytes, [&](const HostAccess& access) {
    return access.bytes.overlaps(bytes) && (access.block.empty() || access.block.overlaps(bytes));
  });
  const Access* user = nullptr;
  model.host_storages.for_each(bytes, [&](const model::StoragePtr& storage) {
    if (transfer || user || storage->is_svm()) return;
    const Range part = (bytes & storage->host_range()) - storage->host;
    user = storage->log.find(part, [](const Access& access) { return !access.is_unmap_after_reading(); });
  });
  if (!transfer && !user) return;

  const Command& command = user ? *user->command : *transfer->command;
  const std::string what = user                       ? "the memory behind " + user->object->name
                           : likely(transfer->writes) ? "the destination of a read"
                                                      : "the source of a write";
  if (frame_ended) {
    Verdict& verdict = out.add(kHostMemoryFreed, command.origin,
                               "{} is in a stack frame that ended before the program had waited for the command", what);
    if (origin.stack != 0) verdict.related("ended before", origin);
  } else {
    out.add(kHostMemoryFreed, origin, "{} is given to {} before the program has waited for the command", what,
            origin.call)
        .related("still needed by", command.origin);
  }
  out.back().missing_wait_for(command);
  if (frame_ended) return;
  user ? out.back().created(*user->object) : out.back().in_block(transfer->block);
}

void check_storage_still_there(const Command& command, const Model&, Findings& out) {
  for (const Access& access : command.accesses) {
    const Storage& storage = *access.object->storage;
    if (storage.kind != Storage::Kind::host_ptr || !storage.freed) continue;
    out.add(kHostMemoryFreed, command.origin, "{} uses {}, whose host memory is gone", command.origin.call,
            access.object->name)
        .related("gone by the time of", *storage.freed)
        .created(storage);
  }
}

}  // namespace clsan::rules
