#include "rewrite/protocol.h"

#include <nlohmann/json.hpp>

namespace clsan::rewrite {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Source, text, headers, definitions, include_folders, options, driver_macros,
                                   undefined_macros)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Line, file, number, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unit, text, lines, options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Preprocessed, problem, questions, files, unit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, units, link_options)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, program, kernel, address_bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, kind, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, function, line)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Twin, problem, sources, parameters, variables, sites, scratch_size, looks_up,
                                   may_poll, uses_local, uses_generic)

// CBOR, because kernel sources need not be UTF-8.
template <class Message>
std::string encode(const Message& message) {
  std::string bytes;
  nlohmann::json::to_cbor(message, bytes);
  return bytes;
}

template <class Message>
std::optional<Message> decode(std::string_view bytes) {
  try {
    return nlohmann::json::from_cbor(bytes).get<Message>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

template std::string encode(const Source&);
template std::string encode(const Preprocessed&);
template std::string encode(const Program&);
template std::string encode(const Job&);
template std::string encode(const Twin&);
template std::optional<Source> decode(std::string_view);
template std::optional<Preprocessed> decode(std::string_view);
template std::optional<Program> decode(std::string_view);
template std::optional<Job> decode(std::string_view);
template std::optional<Twin> decode(std::string_view);

}  // namespace clsan::rewrite
