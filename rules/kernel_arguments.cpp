// Arguments that are wrong together, or are not the ones that the launching thread has set.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kArgumentAlias{"kernel-argument-alias", Severity::error,
                              "write to other memory than the kernel reads, or drop the qualifier that rules it out."};
constexpr Rule kSharedByThreads{
    "kernel-shared-by-threads", Severity::error,
    "give each thread a kernel of its own, or hold one lock from the first argument to the launch.",
    Rule::Needs::nothing};

}  // namespace

std::string name_of(const model::KernelArgument& argument) {
  const std::string number = fmt::format("argument {}", argument.index.value_or(0));
  return argument.name.empty() ? number : fmt::format("{} '{}'", number, argument.name);
}

void check_argument_aliases(const Command& command, const Model&, Findings& out) {
  for (const auto& [arguments, object, conflict] : command.aliases) {
    if (!likely(conflict)) continue;
    const char* why = object->image                    ? "and the kernel cannot read an image that it writes"
                      : conflict == Certainty::certain ? "though both are restrict, and one writes what the other uses"
                                                       : "though both are restrict and one may be written";
    out.add(kArgumentAlias, command.origin, "{} and {} of kernel '{}' both lead to {}, {}", name_of(*arguments[0]),
            name_of(*arguments[1]), arguments[0]->kernel, object->name, why)
        .created(*object)
        .certain_if(conflict == Certainty::certain);
  }
}

void report_replaced_argument(const model::KernelArgument& argument, const Origin& replaced, const Origin& launch,
                              Findings& out) {
  out.add(kSharedByThreads, launch, "kernel '{}' is launched after another thread replaced this thread's {}",
          argument.kernel, name_of(argument))
      .related("replaced by", replaced)
      .at_most(Severity::warning);
}

void report_simultaneous_arguments(std::string_view kernel, const Origin& call, Findings& out) {
  out.add(kSharedByThreads, call, "{} is called for kernel '{}' while another thread is setting an argument of it",
          call.call, kernel);
}

}  // namespace clsan::rules
