#include "rewrite/preprocess.h"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Tooling/Tooling.h>
#include <fmt/format.h>

#include <set>

namespace clsan::rewrite {
namespace {

using clang::MacroDefinition;
using clang::SourceLocation;
using clang::Token;

// These exist only in memory.
constexpr llvm::StringLiteral kMainFile = "/clsan-source/main.cl";
constexpr llvm::StringLiteral kHeaderFolder = "/clsan-headers/";

constexpr std::size_t kLongestShownLine = 200;

// Nothing but whole numbers and operators, so that it means the same to every compiler.
bool is_plain_number(const std::string& value) {
  bool in_number = false;
  for (const char letter : value) {
    if (!in_number && (llvm::isAlpha(letter) || letter == '_')) return false;
    if (letter == '.' || letter == '"' || letter == '\'') return false;
    in_number = llvm::isAlnum(letter);
  }
  return true;
}

// Any other macro of the driver's stands for itself, and the driver expands it in the twin.
std::string predefines(const Source& source) {
  std::string text;
  for (const auto& [name, value] : source.driver_macros)
    text += fmt::format("#define {} {}\n", name, is_plain_number(value) ? value : name);
  return text + source.definitions;
}

class Collector {
 public:
  explicit Collector(const Source& source) : source(source) {}

  void ask(const std::string& name) {
    if (!source.driver_macros.contains(name) && std::ranges::count(source.undefined_macros, name) == 0)
      questions.insert(name);
  }

  void fail(const std::string& problem) {
    if (result.problem.empty()) result.problem = problem;
  }

  // Tokens of one line of the source make one line of the unit.
  void add(const std::string& text, SourceLocation where, const clang::SourceManager& files, bool on_its_own = false) {
    where = files.getFileLoc(where);
    const auto [file, offset] = files.getDecomposedLoc(where);
    const std::optional line = std::pair(file, files.getLineNumber(file, offset));
    if (line != current_line_ || on_its_own) start_line(where, files);
    result.unit.text.append(text).append(" ");
    current_line_ = on_its_own ? std::nullopt : line;
  }

  const Source& source;
  std::set<std::string> questions;
  Preprocessed result;

 private:
  void start_line(SourceLocation where, const clang::SourceManager& files) {
    if (!result.unit.lines.empty()) result.unit.text += '\n';
    const clang::PresumedLoc presumed = files.getPresumedLoc(where);
    llvm::StringRef name = presumed.getFilename();
    if (!name.consume_front(kMainFile)) name.consume_front(kHeaderFolder);
    const auto [file, offset] = files.getDecomposedLoc(where);
    llvm::StringRef text = files.getBufferData(file).substr(offset + 1 - files.getColumnNumber(file, offset));
    text = text.take_front(kLongestShownLine + 1).take_until([](char letter) { return letter == '\n'; });
    result.unit.lines.push_back(
        {name.str(), presumed.getLine(), text.size() > kLongestShownLine ? "" : text.rtrim().str()});
  }

  std::optional<std::pair<clang::FileID, unsigned>> current_line_;
};

class Diagnostics : public clang::DiagnosticConsumer {
 public:
  explicit Diagnostics(Collector& collector) : collector_(collector) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    if (diagnostic.getID() == clang::diag::warn_pp_undef_identifier) {
      const std::string name = diagnostic.getArgIdentifier(0)->getName().str();
      if (collector_.source.driver_macros.contains(name))
        collector_.fail(fmt::format("a condition depends on {}, which the driver defines as no plain number", name));
      collector_.ask(name);
    } else if (level >= clang::DiagnosticsEngine::Error) {
      llvm::SmallString<128> text;
      diagnostic.FormatDiagnostic(text);
      collector_.fail("Clang refuses its source: " + text.str().str());
    }
  }

 private:
  Collector& collector_;
};

class Directives : public clang::PPCallbacks {
 public:
  Directives(Collector& collector, const clang::SourceManager& files) : collector_(collector), files_(files) {}

  void Defined(const Token& name, const MacroDefinition& macro, clang::SourceRange) override { tested(name, macro); }
  void Ifdef(SourceLocation, const Token& name, const MacroDefinition& macro) override { tested(name, macro); }
  void Ifndef(SourceLocation, const Token& name, const MacroDefinition& macro) override { tested(name, macro); }
  void Elifdef(SourceLocation, const Token& name, const MacroDefinition& macro) override { tested(name, macro); }
  void Elifndef(SourceLocation, const Token& name, const MacroDefinition& macro) override { tested(name, macro); }

  void InclusionDirective(SourceLocation where, const Token&, llvm::StringRef name, bool, clang::CharSourceRange,
                          clang::OptionalFileEntryRef found, llvm::StringRef folder, llvm::StringRef,
                          const clang::Module*, clang::SrcMgr::CharacteristicKind) override {
    note_paths(where, name);
    // Drivers differ on whether the working folder comes before those of -I.
    if (!found || folder.startswith(kHeaderFolder.drop_back())) return;
    const auto here = llvm::MemoryBuffer::getFile(name);
    const auto there = llvm::MemoryBuffer::getFile(found->getName());
    if (here && there && (*here)->getBuffer() != (*there)->getBuffer())
      collector_.fail(fmt::format("there is another {} in the working folder", name.str()));
  }
  void HasInclude(SourceLocation where, llvm::StringRef name, bool, clang::OptionalFileEntryRef,
                  clang::SrcMgr::CharacteristicKind) override {
    note_paths(where, name);
  }

 private:
  void tested(const Token& name, const MacroDefinition& macro) {
    if (!macro) collector_.ask(name.getIdentifierInfo()->getName().str());
  }

  void note_paths(SourceLocation where, llvm::StringRef name) {
    auto& paths = collector_.result.files;
    paths[name.str()];
    paths[(llvm::sys::path::parent_path(files_.getFilename(files_.getFileLoc(where))) + "/" + name).str()];
    for (const std::string& folder : collector_.source.include_folders) paths[folder + "/" + name.str()];
  }

  Collector& collector_;
  const clang::SourceManager& files_;
};

// Passes on those that are for the compiler proper.
class Pragmas : public clang::PragmaHandler {
 public:
  Pragmas(Collector& collector, std::string start) : collector_(collector), start_(std::move(start)) {}

  void HandlePragma(clang::Preprocessor& preprocessor, clang::PragmaIntroducer introducer, Token& token) override {
    std::string text = start_;
    const std::string first = preprocessor.getSpelling(token);
    const bool expands_macros = first != "OPENCL" && first != "STDC";
    while (token.isNot(clang::tok::eod)) {
      text += " " + preprocessor.getSpelling(token);
      expands_macros ? preprocessor.Lex(token) : preprocessor.LexUnexpandedToken(token);
    }
    collector_.add(text, introducer.Loc, preprocessor.getSourceManager(), true);
  }

 private:
  Collector& collector_;
  std::string start_;
};

class Action : public clang::PreprocessorFrontendAction {
 public:
  explicit Action(Collector& collector) : collector_(collector) {}

 private:
  void ExecuteAction() override {
    clang::Preprocessor& preprocessor = getCompilerInstance().getPreprocessor();
    const clang::SourceManager& files = preprocessor.getSourceManager();
    preprocessor.getDiagnostics().setClient(new Diagnostics(collector_));
    preprocessor.setPredefines(predefines(collector_.source));
    preprocessor.addPPCallbacks(std::make_unique<Directives>(collector_, files));
    preprocessor.AddPragmaHandler(new Pragmas(collector_, "#pragma"));
    preprocessor.AddPragmaHandler("clang", new Pragmas(collector_, "#pragma clang"));
    preprocessor.EnterMainSourceFile();
    Token token;
    for (preprocessor.Lex(token); token.isNot(clang::tok::eof); preprocessor.Lex(token)) {
      if (!token.isAnnotation()) collector_.add(preprocessor.getSpelling(token), token.getLocation(), files);
    }
    collector_.result.unit.text += '\n';
  }

  Collector& collector_;
};

}  // namespace

Preprocessed preprocess(const Source& source) {
  std::vector<std::string> arguments{"-xcl",    "--target=spir64", "-cl-no-stdinc",           "-nostdinc",
                                     "-Wundef", "-ferror-limit=0", "-I" + kHeaderFolder.str()};
  for (const std::string& folder : source.include_folders) arguments.push_back("-I" + folder);
  arguments.emplace_back("-I.");
  clang::tooling::FileContentMappings headers;
  for (const auto& [name, text] : source.headers) headers.emplace_back(kHeaderFolder.str() + name, text);

  Collector collector(source);
  clang::tooling::runToolOnCodeWithArgs(std::make_unique<Action>(collector), source.text, arguments, kMainFile, "clang",
                                        std::make_shared<clang::PCHContainerOperations>(), headers);
  collector.result.questions.assign(collector.questions.begin(), collector.questions.end());
  collector.result.unit.options = source.options;
  return std::move(collector.result);
}

}  // namespace clsan::rewrite
