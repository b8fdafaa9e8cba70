// Calls that the driver refused.
#include "rules/checks.h"
#include "rules/rules.h"

namespace clsan::rules {
namespace {

constexpr Rule kCallFailed{"call-failed", Severity::note, "check the result of the call.", Rule::Needs::nothing};

// The codes from -1 down and from -30 down, as the specification numbers them.
constexpr const char* kRuntimeErrors[] = {"DEVICE_NOT_FOUND",
                                          "DEVICE_NOT_AVAILABLE",
                                          "COMPILER_NOT_AVAILABLE",
                                          "MEM_OBJECT_ALLOCATION_FAILURE",
                                          "OUT_OF_RESOURCES",
                                          "OUT_OF_HOST_MEMORY",
                                          "PROFILING_INFO_NOT_AVAILABLE",
                                          "MEM_COPY_OVERLAP",
                                          "IMAGE_FORMAT_MISMATCH",
                                          "IMAGE_FORMAT_NOT_SUPPORTED",
                                          "BUILD_PROGRAM_FAILURE",
                                          "MAP_FAILURE",
                                          "MISALIGNED_SUB_BUFFER_OFFSET",
                                          "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"};
constexpr const char* kInvalid[] = {"VALUE",           "DEVICE_TYPE",
                                    "PLATFORM",        "DEVICE",
                                    "CONTEXT",         "QUEUE_PROPERTIES",
                                    "COMMAND_QUEUE",   "HOST_PTR",
                                    "MEM_OBJECT",      "IMAGE_FORMAT_DESCRIPTOR",
                                    "IMAGE_SIZE",      "SAMPLER",
                                    "BINARY",          "BUILD_OPTIONS",
                                    "PROGRAM",         "PROGRAM_EXECUTABLE",
                                    "KERNEL_NAME",     "KERNEL_DEFINITION",
                                    "KERNEL",          "ARG_INDEX",
                                    "ARG_VALUE",       "ARG_SIZE",
                                    "KERNEL_ARGS",     "WORK_DIMENSION",
                                    "WORK_GROUP_SIZE", "WORK_ITEM_SIZE",
                                    "GLOBAL_OFFSET",   "EVENT_WAIT_LIST",
                                    "EVENT",           "OPERATION",
                                    "GL_OBJECT",       "BUFFER_SIZE",
                                    "MIP_LEVEL",       "GLOBAL_WORK_SIZE",
                                    "PROPERTY",        "IMAGE_DESCRIPTOR"};

std::string error_name(int error) {
  if (error < 0 && -error <= std::ssize(kRuntimeErrors)) return fmt::format("CL_{}", kRuntimeErrors[-error - 1]);
  if (error <= -30 && -error - 30 < std::ssize(kInvalid)) return fmt::format("CL_INVALID_{}", kInvalid[-error - 30]);
  return fmt::format("error {}", error);
}

std::string cause(const model::Clause* flaw, const Command* command) {
  if (flaw) return flaw->text;
  if (command && command->kind == Command::Kind::unmap && command->map && !command->map->ready()) {
    return "the program has not waited for the map";
  }
  return "";
}

}  // namespace

void note_failed_call(const Origin& call, int error, const model::Clause* flaw, const Command* command, Findings& out) {
  const std::string why = cause(flaw, command);
  out.add(kCallFailed, call, "{} returned {}{}{}", call.call, error_name(error), why.empty() ? "" : ": ", why);
}

}  // namespace clsan::rules
