// Programs, as far as they tell what their kernels may write.
#include "layer/calls/programs.h"

#include <algorithm>
#include <map>

#include "layer/calls/intercepts.h"
#include "layer/calls/system_svm.h"
#include "layer/checker/checker.h"
#include "layer/command/hangs.h"
#include "layer/driver/queries.h"
#include "layer/kernels/program_builds.h"
#include "model/build_options.h"
#include "model/kernel_source.h"
#include "model/type_sizes.h"

namespace clsan::layer {
namespace {

using model::Certainty;
using model::PointerUse;
using Notify = void (*)(cl_program, void*);

constexpr std::string_view kArgumentInfo = "-cl-kernel-arg-info";

struct Program {
  std::uint32_t references = 1;
  Traits traits;
  std::shared_ptr<const std::string> source;
  bool option_added = false;
  std::string definitions;  // the macros of its build options, as source text
  bool needs_even_groups = false;
  std::map<std::string, std::shared_ptr<const Signature>> signatures;
};

// Under the checker's lock.
model::Handles<Program>& programs() {
  static auto* const all = new model::Handles<Program>;
  return *all;
}

Program state_of(cl_program handle) {
  const Checker::Lock lock(checker());
  const auto program = programs().find(handle);
  return program ? Program{0,
                           program->traits,
                           program->source,
                           program->option_added,
                           program->definitions,
                           program->needs_even_groups}
                 : Program{};
}

cl_program note_program(cl_program handle, cl_context context, std::shared_ptr<const std::string> source,
                        bool option_added = false) {
  if (!handle) return nullptr;
  checker().transact([&](Findings&) {
    forget_builds(handle);
    programs().add(
        handle, std::make_shared<Program>(Program{1, checker().traits_of(context), std::move(source), option_added}));
  });
  return handle;
}

cl_program create_with_source(cl_context context, cl_uint count, const char** strings, const std::size_t* lengths,
                              cl_int* status) {
  cl_program made = driver().clCreateProgramWithSource(context, count, strings, lengths, status);
  auto source = std::make_shared<std::string>();
  for (cl_uint index = 0; made && index < count; ++index) {
    source->append(strings[index], lengths && lengths[index] ? lengths[index] : std::strlen(strings[index]));
  }
  return note_program(made, context, source);
}

template <auto function, class... Rest>
cl_program create_without_source(cl_context context, Rest... rest) {
  return note_program((driver().*function)(context, rest...), context, nullptr);
}

cl_program create_with_binary(cl_context context, cl_uint count, const cl_device_id* devices, const std::size_t* sizes,
                              const unsigned char** binaries, cl_int* statuses, cl_int* status) {
  cl_program made = create_without_source<&cl_icd_dispatch::clCreateProgramWithBinary>(context, count, devices, sizes,
                                                                                       binaries, statuses, status);
  if (made) note_binaries(made, {devices, count}, sizes, binaries);
  return made;
}

cl_int get_info(cl_program program, cl_program_info name, std::size_t size, void* value, std::size_t* size_ret) {
  const cl_int result = driver().clGetProgramInfo(program, name, size, value, size_ret);
  if (result == CL_SUCCESS && name == CL_PROGRAM_BINARIES && value) remember_binaries(program, value, size);
  return result;
}

cl_int retain(cl_program handle) {
  checker().transact([&](Findings&) {
    if (const auto program = programs().find(handle)) ++program->references;
  });
  return driver().clRetainProgram(handle);
}

cl_int release(cl_program handle) {
  checker().transact([&](Findings&) {
    const auto program = programs().find(handle);
    if (!program || program->references == 0 || --program->references > 0) return;
    program->source = nullptr;
    program->signatures.clear();
    forget_builds(handle);
    programs().retire(handle);
  });
  return driver().clReleaseProgram(handle);
}

// Of a build or of the program's end. It is the program's code, even while that call is still running. A driver calls
// it at most once.
struct Callback {
  Notify notify;
  void* data;

  static Notify function(Notify notify) { return notify ? run : nullptr; }
  static void* argument(Notify notify, void* data) { return notify ? new Callback{notify, data} : data; }

  static void run(cl_program program, void* erased) {
    const std::unique_ptr<Callback> callback(static_cast<Callback*>(erased));
    const InCallback in_callback(nullptr);
    callback->notify(program, callback->data);
  }
};

cl_int set_release_callback(cl_program program, Notify notify, void* data) {
  void* const argument = Callback::argument(notify, data);
  const cl_int result = driver().clSetProgramReleaseCallback(program, Callback::function(notify), argument);
  if (result != CL_SUCCESS && notify) delete static_cast<Callback*>(argument);
  return result;
}

bool lacks_argument_info(const Traits& traits, const char* options) {
  if (!traits.has_argument_info || traits.always_has_argument_info) return false;
  return options ? std::string_view(options).find(kArgumentInfo) == std::string_view::npos : !traits.is_pocl;
}

std::string with_argument_info(const char* options) {
  return options && *options ? fmt::format("{} {}", kArgumentInfo, options) : std::string(kArgumentInfo);
}

// Only from OpenCL C 2.0 on, or with a vendor's option, may the last work-group be smaller.
bool allows_uneven_groups(std::string_view options) {
  const auto has = [&](std::string_view text) { return options.find(text) != std::string_view::npos; };
  return (has("-cl-std") && !has("-cl-std=CL1")) || has("non-uniform");
}

// Returns other options if the driver would keep argument information back with these.
std::optional<std::string> note_build(cl_program handle, const char* options) {
  const Program known = state_of(handle);
  const bool add = lacks_argument_info(known.traits, options) && (known.source || known.traits.is_pocl);
  std::string definitions = model::BuildOptions(options ? options : "").definitions;
  checker().transact([&](Findings&) {
    const auto program = programs().find(handle);
    if (!program) return;
    program->option_added = add;
    program->needs_even_groups = known.source && !allows_uneven_groups(options ? options : "");
    program->definitions = std::move(definitions);
    program->signatures.clear();
  });
  return add ? std::optional(with_argument_info(options)) : std::nullopt;
}

std::span<const cl_device_id> devices_in(cl_uint count, const cl_device_id* devices) {
  return {devices, devices ? count : 0};
}

cl_int build(cl_program program, cl_uint count, const cl_device_id* devices, const char* options, Notify notify,
             void* data) {
  if (!notify) check_may_block();
  const auto extended = note_build(program, options);
  const Compilation compilation(program, state_of(program).source, devices_in(count, devices), options, {});
  return compilation.ended(driver().clBuildProgram(program, count, devices, extended ? extended->c_str() : options,
                                                   Callback::function(notify), Callback::argument(notify, data)));
}

cl_int compile(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
               cl_uint header_count, const cl_program* headers, const char** names, Notify notify, void* data) {
  if (!notify) check_may_block();
  const auto extended = note_build(program, options);
  Headers texts;
  for (cl_uint index = 0; checker().options().kernels && headers && names && index < header_count; ++index) {
    if (const auto text = state_of(headers[index]).source; text && names[index]) texts.emplace(names[index], *text);
  }
  const Compilation compilation(program, state_of(program).source, devices_in(count, devices), options, texts);
  return compilation.ended(driver().clCompileProgram(program, count, devices, extended ? extended->c_str() : options,
                                                     header_count, headers, names, Callback::function(notify),
                                                     Callback::argument(notify, data)));
}

cl_program link(cl_context context, cl_uint count, const cl_device_id* devices, const char* options,
                cl_uint input_count, const cl_program* inputs, Notify notify, void* data, cl_int* status) {
  if (!notify) check_may_block();
  Traits traits;
  checker().transact([&](Findings&) { traits = checker().traits_of(context); });
  // PoCL goes by the options of the link alone. A callback could see the added one before the program is known here.
  const bool add = traits.is_pocl && !notify && lacks_argument_info(traits, options);
  cl_program made =
      driver().clLinkProgram(context, count, devices, add ? with_argument_info(options).c_str() : options, input_count,
                             inputs, Callback::function(notify), Callback::argument(notify, data), status);
  auto source = std::make_shared<std::string>();
  bool option_added = add;
  for (cl_uint index = 0; made && index < input_count; ++index) {
    const Program input = state_of(inputs[index]);
    if (input.source) source->append(input.definitions).append(*input.source).append("\n");
    option_added |= input.option_added && !traits.is_pocl;
  }
  if (note_program(made, context, source, option_added)) note_link(made, {inputs, input_count}, options);
  return made;
}

cl_int get_build_info(cl_program program, cl_device_id device, cl_program_build_info name, std::size_t size,
                      void* value, std::size_t* size_ret) {
  const auto real = driver().clGetProgramBuildInfo;
  if (name != CL_PROGRAM_BUILD_OPTIONS || !state_of(program).option_added)
    return real(program, device, name, size, value, size_ret);
  if (const cl_int result = real(program, device, name, 0, nullptr, nullptr); result != CL_SUCCESS) return result;
  std::string options = query_text(real, program, device, name);
  if (const std::size_t at = options.find(kArgumentInfo); at != std::string::npos)
    options.erase(at, kArgumentInfo.size() + 1);
  if (value && size <= options.size()) return CL_INVALID_VALUE;
  if (value) std::memcpy(value, options.c_str(), options.size() + 1);
  if (size_ret) *size_ret = options.size() + 1;
  return CL_SUCCESS;
}

Parameter written(Certainty reads, Certainty writes, const char* why) {
  return {Parameter::Kind::memory, reads, writes, {.why_written = why}};
}

Parameter describe_parameter(cl_kernel kernel, cl_uint index, PointerUse use) {
  const auto info = driver().clGetKernelArgInfo;
  const auto space = query<cl_kernel_arg_address_qualifier>(info, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  if (!space) return {};
  const auto access = query<cl_kernel_arg_access_qualifier>(info, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
  const auto type = query<cl_kernel_arg_type_qualifier>(info, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  constexpr auto kMemory = Parameter::Kind::memory;
  if (access == CL_KERNEL_ARG_ACCESS_READ_ONLY) return {kMemory, Certainty::certain, Certainty::no};
  if (access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY)
    return written(Certainty::no, Certainty::certain, "which is write_only");
  if (access == CL_KERNEL_ARG_ACCESS_READ_WRITE)
    return written(Certainty::guessed, Certainty::guessed, "which is read_write");
  if (*space != CL_KERNEL_ARG_ADDRESS_GLOBAL && *space != CL_KERNEL_ARG_ADDRESS_CONSTANT)
    return {Parameter::Kind::value};
  if (use == PointerUse::unused) return {kMemory, Certainty::unknown, Certainty::unknown};
  if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT || (type.value_or(0) & CL_KERNEL_ARG_TYPE_CONST)) {
    return {kMemory, Certainty::certain, Certainty::no};
  }
  // The text is only evidence, so what it denies stays unknown.
  if (use == PointerUse::only_loads) return {kMemory, Certainty::guessed, Certainty::unknown};
  if (use == PointerUse::only_stores) return written(Certainty::no, Certainty::guessed, "which its source stores to");
  return written(Certainty::guessed, type ? Certainty::guessed : Certainty::unknown, "which is not const");
}

cl_mem_object_type image_type_named(std::string_view name) {
  constexpr std::pair<std::string_view, cl_mem_object_type> kTypes[] = {
      {"image1d_t", CL_MEM_OBJECT_IMAGE1D},
      {"image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER},
      {"image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY},
      {"image2d_t", CL_MEM_OBJECT_IMAGE2D},
      {"image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY},
      {"image3d_t", CL_MEM_OBJECT_IMAGE3D}};
  const auto* const found = std::ranges::find_if(kTypes, [&](const auto& type) { return type.first == name; });
  return found == std::end(kTypes) ? 0 : found->second;
}

void add_declaration(Parameter& parameter, cl_kernel kernel, cl_uint index, const std::string& type,
                     std::string_view source, std::map<std::string, std::size_t>& declared_sizes) {
  using Form = Parameter::Form;
  const auto info = driver().clGetKernelArgInfo;
  const auto space = query<cl_kernel_arg_address_qualifier>(info, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  const auto qualifiers = query<cl_kernel_arg_type_qualifier>(info, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER);
  if (!space || (qualifiers.value_or(0) & CL_KERNEL_ARG_TYPE_PIPE)) return;
  if (type.starts_with("image") && type.ends_with("_t") && parameter.kind == Parameter::Kind::memory) {
    parameter.form = Form::image;
    parameter.image_type = image_type_named(type);
    parameter.image_access =
        query<cl_kernel_arg_access_qualifier>(info, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER).value_or(0);
    parameter.is_plainly_written = parameter.image_access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
  } else if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) {
    parameter.size = model::builtin_size(type);
    if (parameter.size == 0 && type != "sampler_t") {
      if (!declared_sizes.contains(type)) declared_sizes[type] = model::declared_size(source, type);
      parameter.size = declared_sizes[type];
    }
    if (parameter.size != 0) parameter.form = Form::value;
  } else if (type.ends_with('*')) {
    parameter.form = space == CL_KERNEL_ARG_ADDRESS_LOCAL ? Form::local_pointer : Form::pointer;
    parameter.is_restrict = parameter.form == Form::pointer && (qualifiers.value_or(0) & CL_KERNEL_ARG_TYPE_RESTRICT);
  }
}

// With no source, the lack of const is all there is to go by. It says nothing of a kernel that has several pointers and
// marks none as an input, like those that PyOpenCL loads from its cache of binaries.
void doubt_unmarked_pointers(std::vector<Parameter>& parameters) {
  const auto is_guessed = [](const Parameter& parameter) { return parameter.writes == Certainty::guessed; };
  const auto is_input = [](const Parameter& parameter) { return parameter.writes == Certainty::no; };
  if (std::ranges::count_if(parameters, is_guessed) < 2 || std::ranges::any_of(parameters, is_input)) return;
  for (Parameter& parameter : parameters) {
    if (is_guessed(parameter)) parameter.writes = Certainty::unknown;
  }
}

}  // namespace

std::shared_ptr<const Signature> signature_of(cl_kernel kernel, cl_program handle) {
  const std::string name = query_text(driver().clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  {
    const Checker::Lock lock(checker());
    const auto program = programs().find(handle);
    if (program && program->signatures.contains(name)) return program->signatures[name];
  }
  const Program known = state_of(handle);
  const cl_uint count = query<cl_uint>(driver().clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS).value_or(0);
  const std::string source = known.source ? known.definitions + *known.source : "";
  std::vector<model::ParameterUse> uses = model::scan_pointer_uses(source, name);
  if (uses.size() != count) uses.assign(count, {});

  auto signature = std::make_shared<Signature>();
  signature->declared_svm.kernel = name;
  signature->context = query<cl_context>(driver().clGetKernelInfo, kernel, CL_KERNEL_CONTEXT).value_or(nullptr);
  signature->has_system_svm = known.traits.has_system_svm || !known.traits.has_argument_info;
  signature->needs_even_groups = known.needs_even_groups;
  std::map<std::string, std::size_t> declared_sizes;
  for (cl_uint index = 0; index < count; ++index) {
    Parameter& parameter = signature->parameters.emplace_back(
        known.traits.has_argument_info ? describe_parameter(kernel, index, uses[index].use) : Parameter{});
    parameter.is_plainly_written = uses[index].plainly_stored;
    if (known.traits.has_argument_info) {
      const std::string type = query_text(driver().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
      parameter.may_carry_addresses = known.traits.has_system_svm && may_carry_addresses(type);
      add_declaration(parameter, kernel, index, type, source, declared_sizes);
    }
    if (parameter.is_restrict || parameter.form == Parameter::Form::image) signature->exclusive.push_back(index);
    parameter.description.kernel = name;
    parameter.description.index = index;
    if (parameter.kind != Parameter::Kind::unknown)
      parameter.description.name = query_text(driver().clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME);
  }
  if (!known.source || known.source->empty()) doubt_unmarked_pointers(signature->parameters);
  const Checker::Lock lock(checker());
  if (const auto program = programs().find(handle)) program->signatures[name] = signature;
  return signature;
}

void intercept_programs(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  table.clCreateProgramWithSource = create_with_source;
  table.clCreateProgramWithBinary = create_with_binary;
  table.clCreateProgramWithBuiltInKernels = create_without_source<&Table::clCreateProgramWithBuiltInKernels>;
  table.clCreateProgramWithIL = create_without_source<&Table::clCreateProgramWithIL>;
  table.clRetainProgram = retain;
  table.clReleaseProgram = release;
  table.clSetProgramReleaseCallback = set_release_callback;
  table.clBuildProgram = build;
  table.clCompileProgram = compile;
  table.clLinkProgram = link;
  table.clGetProgramInfo = get_info;
  table.clGetProgramBuildInfo = get_build_info;
}

}  // namespace clsan::layer
