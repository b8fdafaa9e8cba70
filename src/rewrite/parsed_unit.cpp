#include "rewrite/parsed_unit.h"

#include <clang/Frontend/ASTUnit.h>
#include <clang/Lex/Lexer.h>
#include <clang/Tooling/Tooling.h>
#include <fmt/format.h>

#include "rewrite/embedded.h"

namespace clsan::rewrite {
namespace {

constexpr const char* kDefaultHeaderPath = "/clsan-source/opencl-c-base.h";
constexpr std::size_t kLongestShownAccess = 200;

class FirstError : public clang::DiagnosticConsumer {
 public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (level >= clang::DiagnosticsEngine::Error && text.empty()) diagnostic.FormatDiagnostic(text);
  }

  llvm::SmallString<128> text;
};

// The driver's default version, and whether its OpenCL C 3.0 has generic pointers, are not known. But a source that
// parses without them has none that can leave private memory.
std::vector<std::vector<std::string>> dialects_for(const Unit& unit) {
  std::string version;
  for (const std::string& option : unit.options) {
    if (option.starts_with("-cl-std=")) version = option;
  }
  const std::vector<std::string> without_generic{
      "-cl-std=CL3.0", "-Xclang",
      "-cl-ext=-__opencl_c_generic_address_space,-__opencl_c_pipes,-__opencl_c_device_enqueue"};
  if (version.empty()) return {{"-cl-std=CL1.2"}, without_generic, {"-cl-std=CL2.0"}};
  if (llvm::StringRef(version).contains("++")) throw Refusal("it is written in C++ for OpenCL");
  if (!version.ends_with("3.0")) return {{version}};
  return {without_generic, {version}};
}

}  // namespace

ParsedUnit::ParsedUnit(const Unit& unit, unsigned address_bits) : unit_(unit) {
  // The tree keeps pointing at these.
  static const clang::tooling::FileContentMappings files{{kDefaultHeaderPath, std::string(kDefaultHeader)}};
  static FirstError errors;
  std::string problem;
  for (std::vector<std::string> arguments : dialects_for(unit)) {
    arguments.insert(arguments.end(), {"-xcl", address_bits == 32 ? "--target=spir" : "--target=spir64", "-nostdinc",
                                       "-cl-no-stdinc", "-Xclang", "-fdeclare-opencl-builtins", "-include",
                                       kDefaultHeaderPath, "-Wno-everything", "-D__OPENCL_VERSION__=300"});
    if (std::ranges::count(unit.options, "-cl-single-precision-constant") != 0)
      arguments.emplace_back("-cl-single-precision-constant");
    errors.text.clear();
    tree_ = clang::tooling::buildASTFromCodeWithArgs(
        unit.text, arguments, "/clsan-source/main.cl", "clang", std::make_shared<clang::PCHContainerOperations>(),
        clang::tooling::getClangStripDependencyFileAdjuster(), files, &errors);
    if (tree_ && errors.text.empty()) return;
    if (problem.empty()) problem = errors.text.str();
  }
  throw Refusal("Clang refuses its source: " + problem);
}

ParsedUnit::~ParsedUnit() = default;

clang::ASTContext& ParsedUnit::context() const { return tree_->getASTContext(); }

std::vector<const clang::Decl*> ParsedUnit::declarations() const {
  std::vector<const clang::Decl*> own;
  for (const clang::Decl* declaration : context().getTranslationUnitDecl()->decls()) {
    if (!declaration->isImplicit() && context().getSourceManager().isInMainFile(declaration->getLocation()))
      own.push_back(declaration);
  }
  return own;
}

// The macros that are left are those of the default header, such as as_int(x).
Range ParsedUnit::span_of(clang::SourceRange range) const {
  const clang::SourceManager& files = context().getSourceManager();
  clang::SourceLocation last = range.getEnd();
  while (last.isMacroID()) {
    last = files.isMacroArgExpansion(last) ? files.getImmediateSpellingLoc(last)
                                           : files.getImmediateExpansionRange(last).getEnd();
  }
  return {files.getFileOffset(files.getFileLoc(range.getBegin())),
          files.getFileOffset(last) + clang::Lexer::MeasureTokenLength(last, files, context().getLangOpts())};
}

Range ParsedUnit::comma_before(const clang::Expr* argument) const {
  return Range::of(unit_.text.rfind(',', span_of(argument).begin), 1);
}

Line ParsedUnit::line_of(const clang::Stmt* statement) const {
  const clang::SourceManager& files = context().getSourceManager();
  const Range span = span_of(statement);
  Line line = unit_.lines.at(files.getLineNumber(files.getMainFileID(), span.begin) - 1);
  if (line.text.empty()) line.text = unit_.text.substr(span.begin, std::min(span.size(), kLongestShownAccess));
  return line;
}

std::string ParsedUnit::type_of_address(const clang::Expr* value) const {
  return fmt::format("__typeof__(&({}))", added_arguments_.applied_to(unit_.text, span_of(value)));
}

std::string ParsedUnit::type_of_pointer(const clang::Expr* pointer) const {
  return fmt::format("__typeof__(&*({}))", added_arguments_.applied_to(unit_.text, span_of(pointer)));
}

void ParsedUnit::add_arguments(const clang::CallExpr* call, const std::string& text) {
  const std::size_t end = span_of(call->getRParenLoc()).begin;
  edits.insert(end, text);
  added_arguments_.insert(end, text);
}

}  // namespace clsan::rewrite
