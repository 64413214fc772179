// What lines may do, from their text alone. When in doubt, a command is a test.

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/importer/shell.h"

namespace proctor {
namespace {

constexpr char kUnknownWord[] = "?";

const LazyRE2 kArgumentName = {R"(\d+|[@*#])"};
const LazyRE2 kChangesTheShell = {
    R"(cd|set|shift|shopt|trap|wait|mapfile|readarray|getopts|source|\.)"};
const LazyRE2 kHasNoEffect = {":|true|echo|printf"};

void AddLocalNames(const SyntaxNode& node, std::set<std::string>& names) {
  if (node.One("Variant").value == "local") {
    for (const SyntaxNode& assignment : node.All("Args"))
      names.insert(assignment.One("Name").value);
  }
  for (const SyntaxNode& child : node.children) AddLocalNames(child, names);
}

}  // namespace

bool Shell::WritesAFile(const SyntaxNode& statement) {
  return std::ranges::any_of(statement.All("Redirs"), [](const SyntaxNode& redirect) {
    return Contains(redirect.op, ">") && redirect.One("N").value != "2" &&
           !RE2::FullMatch(
               redirect.One("Word").text,
               R"re(\d|-|"?(/dev/.*|.*(\.log|\$\{?\w*(LOG|LOG_?FILE|GITHUB_\w+)\}?))"?)re");
  });
}

Shell::Survey Shell::SurveyOf(const SyntaxNode& node, bool is_tested) {
  Survey survey;
  AddToSurvey(node, {.is_tested = is_tested}, survey);
  return survey;
}

// The word as it will probably be.
std::string Shell::Sketch(const SyntaxNode& word, const Survey& survey) {
  std::string text;
  for (const SyntaxNode& part : word.All("Parts")) {
    const std::string& name = part.One("Param").value;
    const auto known = state_.variables.find(name);
    if (part.type == "Lit" || part.type == "SglQuoted") {
      text += part.value;
    } else if (part.type == "DblQuoted") {
      text += Sketch(part, survey);
    } else if (known != state_.variables.end() && !known->second.items.empty() &&
               !survey.writes.contains(name)) {
      for (const auto& [key, value] : known->second.items)
        Append(text, key == known->second.items[0].first ? "" : " ", symbols_.WithDefaults(value));
    } else {
      text += part.op == ":-" ? Sketch(part.One("Exp").One("Word"), survey) : kUnknownWord;
    }
  }
  return text;
}

void Shell::AddToSurvey(const SyntaxNode& node, SurveyContext context, Survey& survey) {
  const std::string& type = node.type;
  const auto writes = [&](const std::string& name) {
    if (!context.in_subshell && !name.empty()) survey.writes.insert(name);
    survey.reads.insert(name);
  };
  const bool is_followed = !context.in_subshell;
  if (type == "ParamExp") {
    const std::string& name = node.One("Param").value;
    const bool is_argument = name != "0" && RE2::FullMatch(name, *kArgumentName);
    // It is the status of a program within these lines.
    if (name == "?" && survey.runs_programs) return;
    if (!is_argument || !context.in_function) survey.reads.insert(is_argument ? "@" : name);
    if (node.op.ends_with('=')) writes(name);
    survey.must_be_followed |= ((name == "?" || name == "PIPESTATUS") && !context.in_function) ||
                               name == "!" || node.Has("Excl");
  } else if (type == "CmdSubst" || type == "ProcSubst" || type == "Subshell") {
    context.in_subshell = true;
    context.gives_output |= type != "Subshell";
    context.is_tested |= context.gives_output;
  } else if (type == "CallExpr") {
    SurveyCommand(node, context, survey);
  } else if (type == "DeclClause") {
    survey.must_be_followed |=
        is_followed && !context.in_function && node.One("Variant").value != "export";
    for (const SyntaxNode& assignment : node.All("Args")) {
      survey.must_be_followed |=
          is_followed && !assignment.Has("Name") && !assignment.text.starts_with('-');
      if (node.One("Variant").value == "export" && is_followed)
        survey.exports.insert(assignment.One("Name").value);
    }
  } else if (type == "FuncDecl") {
    survey.must_be_followed = true;
    return;
  } else if (type == "WordIter") {
    writes(node.One("Name").value);
  } else if (type == "Word" && IsVariableName(node.text)) {
    // Perhaps in a sum.
    if (context.in_arithmetic || node.role == "Index") survey.reads.insert(node.text);
  } else if (type.ends_with("Arithm") &&
             RE2::FullMatch(node.op, R"(\+\+|--|([-+*/%&|^]|<<|>>)?=)")) {
    writes(node.One("X").text);
  } else if (type == "UnaryTest") {
    survey.runs_programs |= !RE2::FullMatch(node.op, "-[zn]|!");
  }
  context.in_arithmetic |= Contains(type, "Arithm") || node.role == "Slice" ||
                           (type == "BinaryTest" && node.op.starts_with('-'));
  if ((node.role == "Assigns" || node.role == "Args") && node.Has("Name") && !context.is_prefix) {
    writes(node.One("Name").value);
    // To follow each path through a loop that fills an array would double the steps with each item.
    if (is_followed && (node.Has("Array") || node.Has("Index"))) {
      survey.arrays.insert(node.One("Name").value);
      survey.must_be_followed |= !context.in_loop && !node.text.ends_with("=()");
    }
  }
  if (WritesAFile(node)) survey.kind = std::max(survey.kind, Fragment::Kind::kPreparation);
  survey.has_outside_effect |= node.role == "Redirs" && Contains(node.op, ">") &&
                               !RE2::FullMatch(node.One("Word").text, R"(\d|-|/dev/\w+)");
  survey.runs_programs |= node.Has("Redirs");
  survey.must_be_followed |= node.Has("Background");
  for (const SyntaxNode& child : node.children) {
    SurveyContext inner = context;
    inner.is_prefix = type == "CallExpr" && node.Has("Args");
    inner.is_tested |= child.role == "Cond" || (node.op == "&&" && child.role == "X");
    inner.in_loop |= child.role == "Do";
    // `if [ ! -d data ]; then python make.py; fi`.
    inner.makes_a_file |= child.role == "Then" &&
                          RE2::FullMatch(node.One("Cond").text, R"((\[\[?|test) ! -[defs] [^&|]*)");
    AddToSurvey(child, inner, survey);
  }
}

void Shell::SurveyCommand(const SyntaxNode& call, SurveyContext context, Survey& survey) {
  ++script_.surveyed_commands;
  Words words;
  for (const SyntaxNode& word : call.All("Args")) {
    const std::string text = Sketch(word, survey);
    for (const std::string_view part : Split(text, ' ')) {
      if (!part.empty()) words.emplace_back(part);
    }
  }
  if (words.empty()) return;
  const std::string& name = words.front();
  if (const auto function = state_.functions.find(name); function != state_.functions.end()) {
    if (!survey.functions.insert(name).second) return;
    const SyntaxNode& body = function->second.declaration->One("Body");
    std::set<std::string> locals;
    AddLocalNames(body, locals);
    std::erase_if(locals, [&](const std::string& local) { return survey.reads.contains(local); });
    context.in_function = true;
    context.in_loop = false;
    AddToSurvey(body, context, survey);
    for (const std::string& local : locals) survey.writes.erase(local), survey.reads.erase(local);
    return;
  }
  const bool is_followed = !context.in_subshell;
  survey.has_outside_effect |= name == "tee" || name == "kill";
  if (name == "exit") {
    const bool fails =
        words.size() > 1 && WholeNumber(call.All("Args").back().text).value_or(0) != 0;
    survey.may_fail |= fails;
    survey.must_be_followed |= !fails && is_followed;
  } else if (name == "return" && words.back() == "1" && !context.in_function &&
             state_.locals.empty() && state_.options.contains("errexit")) {
    // From a sourced file, which ends the script.
    survey.may_fail = true;
  } else if (name == "return" || name == "break" || name == "continue") {
    survey.must_be_followed |=
        is_followed &&
        !(name == "return" ? context.in_function : context.in_loop && words.size() == 1);
  } else if (name == "pushd" || name == "popd") {
    survey.runs_programs = true;
    if (is_followed) survey.pushed_folders += name == "pushd" ? 1 : -1;
  } else if (RE2::FullMatch(name, *kChangesTheShell) || (name == "exec" && words.size() == 1)) {
    survey.runs_programs = true;
    survey.must_be_followed |= is_followed;
  } else if (name == "read" || name == "unset") {
    for (const std::string& word : std::span(words).subspan(1)) {
      if (IsVariableName(word) && is_followed)
        survey.writes.insert(word), survey.reads.insert(word);
      survey.must_be_followed |=
          is_followed && name == "read" && word.starts_with('-') && word.ends_with('a');
    }
  } else if (name == "[" || name == "test") {
    survey.runs_programs |= RE2::PartialMatch(call.text, " -[defrswxL] ");
  } else if (name == "false") {
    survey.must_be_followed |= is_followed && !context.is_tested;
  } else if (!RE2::FullMatch(name, *kHasNoEffect)) {
    survey.runs_programs = true;
    using enum Purpose;
    const bool is_lookup =
        name == "pwd" || (name == "command" && words.size() > 1 && words[1].starts_with('-'));
    const Purpose purpose = is_lookup                                ? kShows
                            : name == "eval" || name == kUnknownWord ? kTests
                                                                     : PurposeOf(words);
    const bool may_prepare = purpose >= kTests && context.makes_a_file && name != "eval";
    // Within `$(...)`, a name such as check_gpu.py is no sign of a test.
    const bool may_compute =
        context.gives_output &&
        (purpose == kUnknown ||
         (purpose == kTests &&
          !RE2::PartialMatch(call.text, R"((?i)\btest_|_test\b|^eval|torchrun|mpirun)")));
    const bool may_ask = may_compute || (context.is_tested && purpose == kAsks);
    survey.may_test |= may_compute;
    if (purpose == kPrepares || may_prepare) {
      survey.kind = std::max(survey.kind, Fragment::Kind::kPreparation);
    } else if (purpose == kChangesHost) {
      survey.kind = Fragment::Kind::kHostChange;
    } else if (purpose == kNeedsAPerson) {
      survey.must_be_followed = true;
    } else if (purpose == kChecks) {
      survey.checks = true;
    } else if (purpose != kShows && !may_ask) {
      survey.tests = true;
    }
  }
}

}  // namespace proctor
