// Functions that clsan does not model. A call of one may wait for the queues and events that it is given, enqueue on
// those queues, and use the objects and memory that it is given. Nothing else loses its checks.
#include "layer/calls/kernels.h"
#include "layer/command/enqueue.h"
#include "layer/driver/harsh/harsh.h"
#include "layer/extensions/command_buffers.h"
#include "layer/extensions/given.h"
#include "layer/extensions/wrappers.h"
#include "model/host_copy.h"
#include "watch/threads.h"

namespace clsan::layer {
namespace {

using Word = Given::Word;

// The name is all there is to tell what a function does.
class Name {
 public:
  explicit Name(std::string_view name) : name_(name) {}

  bool enqueues() const { return has({"Enqueue"}); }
  bool may_wait() const { return has({"Enqueue", "Wait", "Finish", "Sync", "Blocking", "Terminate", "Cancel"}); }
  bool makes_object() const { return has({"clCreate", "Import"}); }
  bool allocates() const { return has({"Alloc", "Import"}); }
  bool frees() const { return has({"Free"}); }
  bool maps() const { return has({"Map", "Unmap"}); }

 private:
  bool has(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words,
                               [&](std::string_view word) { return name_.find(word) != std::string_view::npos; });
  }

  std::string_view name_;
};

// The rest need the lock.

void forget_contents(model::Storage& storage) {
  storage.definedness.stop_following();
  storage.has_uncounted_changes = true;
  checker().model.forget_copied_source(storage);
  if (!storage.host_copy) return;
  storage.host_copy->reconciled({0, storage.size});
  storage.host_copy->forget_unpublished({0, storage.size});
}

// From now on the host may use it by ways that clsan does not see.
void stop_judging(model::MemObject& object) {
  model::Storage& storage = *object.storage;
  if (storage.host != 0) checker().watcher.leave_alone(storage.host_range());
  if (storage.is_svm()) {
    storage.kind = std::max(storage.kind, model::Storage::Kind::fine_svm);
  } else {
    object.opaque = true;
    if (storage.host != 0) object.undescribed = storage.host_range();
  }
}

// It is no ground for findings while the driver may have replaced it.
void forget_argument(Kernel& kernel, cl_uint index) {
  kernel.has_unseen_settings = true;
  if (index < kernel.arguments.size()) kernel.arguments[index] = {};
}

void expect_anything(const Name& name, std::span<const Word> words, Given& given) {
  model::Model& model = checker().model;
  checker().unmodelled.emplace(this_call().name());
  model.has_unknown_memory |= name.allocates();
  if (Kernel* kernel = find_kernel(reinterpret_cast<cl_kernel>(words[0]))) forget_argument(*kernel, words[1]);
  note_unknown_recording(reinterpret_cast<void*>(words[0]));

  for (const model::ObjectPtr& object : given.objects) {
    forget_contents(*object->storage);
    const bool is_block = object->storage->svm_block.lock() == object;
    if (name.maps() || (name.frees() && is_block)) stop_judging(*object);
    if (name.makes_object() && object->storage->host_copy) checker().watcher.leave_alone(object->storage->host_range());
    if (!name.enqueues()) std::ranges::copy(model::Model::last_users_of(*object), std::back_inserter(given.commands));
  }
  // Then a handle that clsan does not know stands for the queues, as a command buffer would.
  if (name.may_wait() && given.queues.empty() && given.commands.empty()) {
    model.queues.for_each([&](const void* handle, const std::shared_ptr<model::Queue>& queue) {
      if (name.enqueues() && !queue->dangling())
        given.queues.push_back(static_cast<cl_command_queue>(const_cast<void*>(handle)));
      std::ranges::copy(queue->lane.frontier, std::back_inserter(given.commands));
    });
    if (name.enqueues()) given.memory = {kEverywhere};
  }
  for (const model::NodePtr& node : given.commands) {
    if (const auto& queue = model::as_command(node).queue) queue->flushed_through = queue->lane.last;
  }
}

// The driver may give something new the handle of something that was released.
void forget_older(Word word) {
  const auto forget = [handle = reinterpret_cast<const void*>(word)](auto& handles) {
    if (const auto older = handles.find(handle); older && older->dangling()) handles.remove(handle);
  };
  forget(checker().model.events);
  forget(checker().model.objects);
  forget(checker().model.queues);
}

// If it is a memory object, it may lie over memory that the call was given, and its commands must pin that.
void note_made(Word made, const Given& given, const model::Origin& origin) {
  const auto* const handle = reinterpret_cast<const void*>(made);
  Range host;
  for (const Range bytes : given.memory) {
    if (!watch::own_stack().contains(bytes.begin)) host = host | bytes;
  }
  model::Model& model = checker().model;
  if (host.empty() || model.objects.find(handle) || !watch::is_mapped(made)) return;
  const model::ObjectPtr object = model.add_object(handle, "object", 0, 0, origin);
  object->opaque = true;
  object->undescribed = host;
  // Its references are not followed.
  object->references = 0;
  object->loans = 1;
  model.object_released(*object);
}

// Until the program waits for it, its memory is pinned and what follows it is not judged.
void enqueue_stand_in(cl_command_queue queue, const Given& given) {
  Enqueue enqueue(queue, {});
  enqueue.run(
      [&](Request& request) {
        request.command.mark_uncertain();
        request.command.undescribed.assign(given.memory.begin(), given.memory.end());
      },
      [](Events) { return CL_SUCCESS; },
      [&](Findings&) { enqueue.command()->queue->flushed_through = enqueue.command()->id(); });
}

Word call_unknown(std::span<const Word> words, const std::function<Word()>& forward) {
  const Name name(this_call().name());
  const model::Origin& origin = this_origin();
  std::optional<Given> given;
  std::vector<Watcher::Loan> loans;
  {
    const KeepErrno keep;
    checker().transact([&](Findings&) {
      expect_anything(name, words, given.emplace(words));
      for (const Range bytes : given->memory) loans.push_back(checker().watcher.lend(bytes, true));
    });
  }
  if (name.may_wait()) harsh::before_unknown_call();
  if (!given) return forward();

  const bool has_one_queue = given->queues.size() == 1;
  Word result = 0;
  {
    const HandOver hand_over(given->commands, has_one_queue ? given->queues[0] : nullptr);
    if (!has_one_queue) {
      for (cl_command_queue queue : given->queues) const HandOver each(given->commands, queue);
    }
    result = forward();
  }
  // Only now, so that no wait of another thread's can end it before the driver has the real one.
  for (cl_command_queue queue : given->queues) enqueue_stand_in(queue, *given);
  checker().transact([&](Findings&) {
    loans.clear();
    forget_older(result);
    for (const Word word : words) forget_older(word_at(word).value_or(0));
    if (name.makes_object()) note_made(result, *given, origin);
  });
  return result;
}

// Every OpenCL argument and result is an integer or a pointer, and the caller removes the arguments, so one signature
// with more of them than any function has forwards them all.
template <class... Words>
Word unknown(Word (*real)(Words...), Words... words) {
  const std::array all{words...};
  return call_unknown(all, [&] { return real(words...); });
}

}  // namespace

void* wrap_unknown_function(const Lookup& lookup) {
  return wrap<unknown<Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                      Word, Word>,
              96>(lookup);
}

}  // namespace clsan::layer
