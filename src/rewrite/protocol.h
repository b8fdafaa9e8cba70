// What the library and clsan-rewrite say to each other, and what the cache keeps of it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clsan::rewrite {

// One compilation, as the program asked for it.
struct Source {
  std::string text;
  std::map<std::string, std::string> headers;
  std::string definitions;  // the macros of its options, as source text
  std::vector<std::string> include_folders;
  std::vector<std::string> options;  // all others

  // The driver's answers to `Preprocessed::questions`.
  std::map<std::string, std::string> driver_macros;
  std::vector<std::string> undefined_macros;
};

struct Line {
  std::string file;  // empty for Source::text
  unsigned number = 0;
  std::string text;  // empty if it is too long to show
};

// A source with its own macros expanded and its headers included. The driver's macros are left to the driver.
struct Unit {
  std::string text;
  std::vector<Line> lines;  // where each line of `text` came from
  std::vector<std::string> options;
};

struct Preprocessed {
  std::string problem;
  std::vector<std::string> questions;  // macros that only the driver knows. If there are any, the rest is void.
  // Every path at which a header was or could have been found. The library fills in the hashes.
  std::map<std::string, std::uint64_t> files;
  Unit unit;
};

// All that a program was made of.
struct Program {
  std::vector<Unit> units;
  std::string link_options;
};

struct Job {
  Program program;
  std::string kernel;
  unsigned address_bits = 64;
};

struct Parameter {
  enum class Kind : std::uint8_t { value, buffer, local, image };

  Kind kind = Kind::value;
  std::string name;

  bool is_pointer() const { return kind == Kind::buffer || kind == Kind::local; }
};

// One checked access.
struct Site {
  std::string function;
  Line line;
};

// A kernel that computes the same and checks its accesses. launch_layout.h says how to launch it.
struct Twin {
  std::string problem;               // why there is none
  std::vector<std::string> sources;  // one for each unit
  std::vector<Parameter> parameters;
  std::vector<std::string> variables;  // in local and constant memory. Their slots follow those of the parameters.
  std::vector<Site> sites;
  std::uint32_t scratch_size = 0;
  bool looks_up = false;  // it has pointers whose origin shows only in their address
  bool may_poll = false;  // it has volatile or atomic accesses, with which it could wait for the host
  bool uses_local = false;
  bool uses_generic = false;
};

// For Source, Preprocessed, Program, Job and Twin.
template <class Message>
std::string encode(const Message& message);
template <class Message>
std::optional<Message> decode(std::string_view bytes);

}  // namespace clsan::rewrite
