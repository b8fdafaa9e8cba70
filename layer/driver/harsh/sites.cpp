// tools/clsan/harsh_runs.py is the other end of the files in `bisect_dir`. A site is a line "LIBERTY HASH".
#include "layer/driver/harsh/sites.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <bit>
#include <map>
#include <mutex>
#include <set>

#include "base/budgets.h"
#include "layer/driver/call.h"
#include "report/frame.h"
#include "report/hash.h"
#include "report/reporter.h"
#include "report/stack_table.h"
#include "report/stacks.h"
#include "report/user_input.h"

namespace clsan::layer::harsh {
namespace {

using report::Liberty;

struct Wording {
  Liberty liberty;
  const char* when;
  const char* hint;
};

// In the order of Use.
constexpr Wording kWordings[] = {
    {Liberty::delay, "this command starts as late as it may",
     "flush it before awaiting its event, and wait for it before relying on its effect or reusing its memory."},
    {Liberty::copies, "the device keeps its own copy of this host pointer",
     "map the object, or read or write it in place, around each use of the memory by the host."},
    {Liberty::copies, "the device keeps its own copy of this SVM block",
     "map the block around each use by the host, and declare it to the kernels that reach it through pointers."},
    {Liberty::pitches, "this map has a padded row pitch",
     "step from row to row by the pitches that clEnqueueMapImage returns, and expect no alignment beyond a pixel's."},
    {Liberty::pitches, "this map is aligned no more than it must be",
     "expect no alignment beyond that of the largest OpenCL type, and no relation between the addresses of two maps."},
    {Liberty::poison, "this new memory is not zero", "write or fill it before its first use."},
    {Liberty::poison, "this map holds poison where its contents are undefined",
     "use it only between the wait and the unmap, and store to all of an invalidating map before loading."},
    {Liberty::poison, "the destination of this read holds poison until the data arrives",
     "wait for the read before using its destination."},
};

constexpr std::size_t kLargestFile = 64 << 20;

struct Sites {
  report::Reporter& reporter;
  std::optional<std::set<std::string>> chosen;  // all if there is no such file
  std::optional<std::string> answer;  // in the last run: how the program fails, and on a second line how to see that
  std::mutex mutex;
  std::map<std::pair<Use, report::StackId>, bool> decided;
  std::map<std::pair<report::StackId, cl_mem>, std::uint64_t> large_maps;

  std::string path(const char* name) const { return reporter.options().bisect_dir + '/' + name; }
};
constinit Sites* sites;

// The same in every run, wherever its code is loaded.
std::uint64_t hash_of(report::StackId id) {
  const report::StoredStack stack = report::stack_table().find(id);
  std::uint64_t hash = 0;
  for (const auto& [module, offset] : stack.native) {
    if (!module) continue;
    const std::string_view name = module->build_id.empty() ? report::base_name(module->path) : module->build_id;
    hash = report::hash_bytes(name, report::mix(hash, offset));
  }
  for (const report::PythonFrame* frame : stack.python)
    hash = report::hash_bytes(report::base_name(frame->file), report::mix(hash, frame->line));
  return hash;
}

// At once, since the run may crash.
void list_as_seen(const std::string& site) {
  const KeepErrno keep;
  const int file = open(sites->path("seen").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  std::ignore = write(file, site.data(), site.size());
  close(file);
}

void blame(const Wording& wording, report::StackId stack) {
  const std::string_view answer = *sites->answer;
  const std::size_t end = answer.find('\n');
  sites->reporter.report(
      {.rule = "fails-on-harsh-device",
       .message = fmt::format("{} when {} [{}]", answer.substr(0, end), wording.when, name_of(wording.liberty)),
       .hint = fmt::format("{}    rerun: {}", wording.hint, answer.substr(end + 1)),
       .main = {"OpenCL call", stack}});
}

}  // namespace

void choose_sites(report::Reporter& reporter) {
  sites = new Sites{reporter};
  if (reporter.options().bisect_dir.empty()) return;
  if (const auto text = report::read_file(sites->path("chosen"), kLargestFile)) {
    sites->chosen.emplace();
    for (std::size_t start = 0, end = 0; (end = text->find('\n', start)) != std::string::npos; start = end + 1)
      sites->chosen->insert(text->substr(start, end + 1 - start));
  }
  sites->answer = report::read_file(sites->path("answer"), kLargestFile);
}

bool takes(Use use) {
  const Wording& wording = kWordings[static_cast<std::size_t>(use)];
  const report::Options& options = sites->reporter.options();
  if (!options.harsh.has(wording.liberty)) return false;
  if (options.bisect_dir.empty()) return true;

  const Busy busy;
  const report::StackId stack = report::capture_stack();
  {
    const std::lock_guard lock(sites->mutex);
    if (const auto found = sites->decided.find({use, stack}); found != sites->decided.end()) return found->second;
  }
  const std::string site = fmt::format("{} {:016x}\n", name_of(wording.liberty), hash_of(stack));
  const bool is_chosen = !sites->chosen || sites->chosen->contains(site);
  list_as_seen(site);
  if (is_chosen && sites->answer) blame(wording, stack);
  const std::lock_guard lock(sites->mutex);
  return sites->decided[{use, stack}] = is_chosen;
}

bool samples_map_of(cl_mem object) {
  if (!sites->reporter.options().sampling) return true;
  const Busy busy;
  const report::StackId stack = report::capture_stack();
  const std::lock_guard lock(sites->mutex);
  const bool is_sampled = std::has_single_bit(++sites->large_maps[{stack, object}]);
  if (!is_sampled) exceeded(Budget::harsh_maps);
  return is_sampled;
}

}  // namespace clsan::layer::harsh
