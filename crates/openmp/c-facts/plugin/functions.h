// Describes the declarations of functions, and the default arguments of a call.
#pragma once

#include "variables.h"

#include <llvm/Support/SaveAndRestore.h>

namespace warpline {

// The declaration that the text holds for a function, which may be an instance of it.
inline const FunctionDecl *writtenFunction(const FunctionDecl *function) {
  if (const FunctionTemplateDecl *pattern = function->getPrimaryTemplate())
    return writtenFunction(pattern->getTemplatedDecl());
  const FunctionTemplateDecl *own = function->getDescribedFunctionTemplate();
  if (own && own->getInstantiatedFromMemberTemplate()) {
    return writtenFunction(own->getInstantiatedFromMemberTemplate()->getTemplatedDecl());
  }
  const FunctionDecl *member = function->getInstantiatedFromMemberFunction();
  return member ? writtenFunction(member) : function;
}

inline bool hasThis(const FunctionDecl *function) {
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  return method && method->isImplicitObjectMemberFunction();
}

inline Value identify(const Text &text, const FunctionDecl *function) {
  const DeclContext *scope = function->getDeclContext()->getRedeclContext();
  if (scope->isFunctionOrMethod()) scope = scope->getEnclosingNamespaceContext();
  return Object{
      {"name", string(function->getNameAsString())},
      {"signature", string(function->getType().getCanonicalType().getAsString())},
      {"first_declared", text.place(function->getCanonicalDecl()->getLocation())},
      {"scope", scope->isTranslationUnit()
                    ? 0
                    : text.place(cast<Decl>(scope)->getCanonicalDecl()->getLocation())},
      {"is_member", scope->isRecord()},
      {"has_this", hasThis(function)},
      {"is_variadic", function->isVariadic()},
  };
}

template <class List> Array describeParameters(const Text &text, const List &parameters) {
  Array described;
  for (const NamedDecl *parameter : parameters) {
    if (parameter->isImplicit()) continue;
    const auto *variable = dyn_cast<ParmVarDecl>(parameter);
    const bool isClass =
        variable && variable->getType()->isRecordType() && !variable->getType()->isDependentType();
    described.push_back(Object{
        {"name", string(parameter->getName())},
        {"token", text.place(parameter->getLocation())},
        {"tokens", text.range(parameter->getSourceRange())},
        {"is_pack", parameter->isParameterPack()},
        {"has_default", variable && variable->hasDefaultArg() && !variable->hasInheritedDefaultArg()},
        {"is_object", isClass && !variable->getType().isPODType(parameter->getASTContext())},
    });
  }
  return described;
}

inline Value describeFunction(const Text &text, const FunctionDecl *function, bool isLocal) {
  const TemplateParameterList *head = function->getDescribedTemplateParams();
  const auto *method = dyn_cast<CXXMethodDecl>(function);
  return Object{
      {"function", identify(text, function)},
      {"tokens", text.range(function)},
      {"token", text.place(function->getLocation())},
      {"parameters", describeParameters(text, function->parameters())},
      {"template_parameters", head ? describeParameters(text, *head) : Array()},
      {"is_local", isLocal},
      {"is_friend", function->getFriendObjectKind() != Decl::FOK_None},
      {"qualified_name", qualifiedName(function)},
      {"is_special", !function->getIdentifier() || (method && method->isVirtual())},
  };
}

// Whether its value depends on the function in which it is evaluated.
inline bool namesItsFunction(const Stmt *statement) {
  if (!statement) return false;
  if (const auto *where = dyn_cast<SourceLocExpr>(statement)) {
    const SourceLocIdentKind kind = where->getIdentKind();
    return kind == SourceLocIdentKind::Function || kind == SourceLocIdentKind::FuncSig ||
           kind == SourceLocIdentKind::SourceLocStruct;
  }
  const auto *argument = dyn_cast<CXXDefaultArgExpr>(statement);
  return argument ? namesItsFunction(argument->getExpr())
                  : llvm::any_of(statement->children(), namesItsFunction);
}

inline bool isDefaultThatNamesFunction(const Expr *argument) {
  return isa<CXXDefaultArgExpr>(argument) && namesItsFunction(argument);
}

// The same for the parts of an aggregate's initialiser that the text does not show.
inline bool hidesFunctionName(const Expr *part) {
  if (!part) return false;
  part = part->IgnoreImplicit();
  if (const auto *member = dyn_cast<CXXDefaultInitExpr>(part))
    return namesItsFunction(member->getExpr());
  if (const auto *made = dyn_cast<CXXConstructExpr>(part)) {
    return made->getParenOrBraceRange().isInvalid() &&
           llvm::any_of(made->arguments(), isDefaultThatNamesFunction);
  }
  const auto *list = dyn_cast<InitListExpr>(part);
  if (list && !list->isSemanticForm()) list = list->getSemanticForm();
  return list && (llvm::any_of(list->inits(), hidesFunctionName) ||
                  hidesFunctionName(list->getArrayFiller()));
}

inline std::string typeCode(const ASTContext &context, const Expr *expression) {
  return expression->getType().getCanonicalType().getUnqualifiedType().getAsString(
      codePolicy(context));
}

// Writes each name in full, so that a default argument means the same at a call.
class FullNames : public PrinterHelper {
public:
  explicit FullNames(const ASTContext &context) : context(context) {}

  void print(const Expr *expression, raw_ostream &out) {
    if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(expression))
      expression = argument->getExpr();
    if (const auto *member = dyn_cast<CXXDefaultInitExpr>(expression))
      expression = member->getExpr();
    expression->printPretty(out, this, codePolicy(context), 0, " ", &context);
  }

private:
  const ASTContext &context;
  bool isInName = false;

  // Whether it is a constant for its function's name or place, and no more.
  static bool isName(const Stmt *statement) {
    const auto *call = dyn_cast<CallExpr>(statement);
    const auto *method = call ? dyn_cast_or_null<CXXMethodDecl>(call->getCalleeDecl()) : nullptr;
    const bool isCurrent = method && method->getParent()->getName() == "source_location" &&
                           method->isStatic();
    return (isCurrent || isa<SourceLocExpr>(statement)) && namesItsFunction(statement);
  }

  template <class Call> void printArguments(const Call *call, raw_ostream &out) {
    out << '(';
    llvm::interleaveComma(call->arguments(), out, [&](const Expr *each) { print(each, out); });
    out << ')';
  }

  bool handledStmt(Stmt *statement, raw_ostream &out) override {
    if (!isInName && isName(statement)) {
      const llvm::SaveAndRestore saved(isInName, true);
      out << '\1';
      print(cast<Expr>(statement), out);
      out << '\1';
      return true;
    }
    // The defaults of an inner call are shown if one of them names the caller.
    if (const auto *call = dyn_cast<CallExpr>(statement);
        call && !isInName && !isa<CXXOperatorCallExpr>(call) &&
        llvm::any_of(call->arguments(), isDefaultThatNamesFunction)) {
      print(call->getCallee(), out);
      printArguments(call, out);
      return true;
    }
    if (const auto *made = dyn_cast<CXXConstructExpr>(statement);
        made && llvm::any_of(made->arguments(), isDefaultThatNamesFunction)) {
      out << " ::" << typeCode(context, made);
      printArguments(made, out);
      return true;
    }
    const auto *name = dyn_cast<DeclRefExpr>(statement);
    if (!name) return false;
    // The caller may have no access to a constant, but can spell its value.
    const AccessSpecifier access = name->getDecl()->getAccess();
    if (Expr::EvalResult value; (access == AS_private || access == AS_protected) &&
                                !name->isValueDependent() && name->getType()->isBuiltinType() &&
                                name->EvaluateAsInt(value, context)) {
      out << "((" << typeCode(context, name) << ')' << value.Val.getInt() << ')';
      return true;
    }
    const std::optional<std::string> full = qualifiedName(name->getDecl());
    if (!full) return false;
    out << " ::" << *full;
    if (name->hasExplicitTemplateArgs()) {
      printTemplateArgumentList(out, name->template_arguments(),
                                codePolicy(name->getDecl()->getASTContext()));
    }
    return true;
  }
};

// `argument` may also be what an aggregate's initialiser leaves out.
inline Value describeDefault(const ASTContext &context, const Expr *argument) {
  std::string code;
  llvm::raw_string_ostream out(code);
  if (isa<CXXDefaultArgExpr, CXXDefaultInitExpr>(argument)) {
    FullNames(context).print(argument, out);
  } else {
    out << "{}";
  }
  Array parts;
  for (const StringRef part : llvm::split(code, '\1')) parts.push_back(string(part));
  return Object{{"parts", std::move(parts)},
                {"names_function", namesItsFunction(argument) || hidesFunctionName(argument)}};
}

inline bool usesThis(const Stmt *statement) {
  if (const auto *member = dyn_cast_or_null<CXXDefaultInitExpr>(statement))
    return usesThis(member->getExpr());
  return statement &&
         (isa<CXXThisExpr>(statement) || llvm::any_of(statement->children(), usesThis));
}

// How many members an aggregate's initialiser gives, if the others could be written after them.
inline std::optional<unsigned> givenMembers(const InitListExpr *list) {
  const InitListExpr *written = list->getSyntacticForm() ? list->getSyntacticForm() : list;
  const auto isDefault = [](const Expr *each) { return isa<CXXDefaultInitExpr>(each); };
  const auto isElided = [](const Expr *each) {
    return isa<InitListExpr>(each) && !cast<InitListExpr>(each)->isExplicit();
  };
  const ArrayRef<Expr *> given = list->inits().take_front(written->getNumInits());
  const bool canGoOn = list->getType()->isStructureOrClassType() && !written->hasDesignatedInit() &&
                       llvm::none_of(given, isElided) && llvm::none_of(given, isDefault) &&
                       llvm::none_of(list->inits().drop_front(given.size()), usesThis);
  return canGoOn ? std::optional<unsigned>(given.size()) : std::nullopt;
}

} // namespace warpline
