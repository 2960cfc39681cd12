// Walks the text as it is written, and then the instances of its templates, and gathers the facts.
// `src/facts.rs` says what each means.
#pragma once

#include "expressions.h"
#include "functions.h"

#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/Mangle.h>
#include <llvm/Support/SaveAndRestore.h>

namespace warpline {

// See `Question` in `src/clang.rs`.
struct Question {
  std::vector<Range> regions;
  std::vector<Range> formulas;
  bool wantsGlobals = false;
  bool wantsFunctions = false;
  std::string prefix;
};

inline bool fromJSON(const Value &value, Question &question, llvm::json::Path path) {
  llvm::json::ObjectMapper mapper(value, path);
  return mapper && mapper.map("regions", question.regions) &&
         mapper.map("formulas", question.formulas) &&
         mapper.map("wants_globals", question.wantsGlobals) &&
         mapper.map("wants_functions", question.wantsFunctions) &&
         mapper.map("prefix", question.prefix);
}

// `ranges` are in order, and do not overlap each other.
inline bool meets(ArrayRef<Range> ranges, Range range) {
  const Range *next =
      llvm::partition_point(ranges, [&](const Range &each) { return each.end <= range.start; });
  return next != ranges.end() && next->overlaps(range);
}

class Walk : public ConstDynamicRecursiveASTVisitor {
  using Base = ConstDynamicRecursiveASTVisitor;

public:
  Walk(const ASTContext &context, const Text &text, const Question &question)
      : context(context), text(text), question(question), variables(context, text),
        expressions(context, text, variables) {
    ShouldWalkTypesOfTypeLocs = false;
  }

  // Whether a region lies in a template, or holds one.
  bool needsInstances = false;

  void instance(const FunctionDecl *function) {
    if (!function->getBody() ||
        !meets(question.regions, text.range(function->getBody()->getSourceRange())))
      return;
    isInstance = true;
    instanceCount++;
    add("instances", text.range(function->getBody()->getSourceRange()));
    around.function = text.range(function).start;
    TraverseStmt(function->getBody());
  }

  Value finish() {
    facts["variables"] = variables.describeVariables();
    facts["classes"] = variables.describeClasses();
    facts["expressions"] = std::move(expressions.all);
    return std::move(facts);
  }

  bool TraverseDecl(const Decl *declaration) override {
    if (!declaration || declaration->isImplicit()) return true;
    if (isa<TranslationUnitDecl>(declaration)) return Base::TraverseDecl(declaration);
    if (!text.hasPlace(declaration->getEndLoc())) return true;
    const Range range = text.range(declaration);
    const bool hasRegion = meets(question.regions, range);
    const bool isSystem = context.getSourceManager().isInSystemHeader(declaration->getLocation());
    const bool isWanted = hasRegion || around.function >= 0 ||
                          (!isSystem && (question.wantsGlobals || question.wantsFunctions));
    const llvm::SaveAndRestore saved(around);
    if (const auto *function = dyn_cast<FunctionDecl>(declaration)) {
      if (question.wantsFunctions)
        note("functions", describeFunction(text, function, around.function >= 0));
      if (hasRegion) enter(function, range);
      around.function = range.start;
    } else if (const auto *space = dyn_cast<NamespaceDecl>(declaration); space && hasRegion) {
      enter(space, range);
    } else if (const auto *record = dyn_cast<RecordDecl>(declaration); record && hasRegion) {
      scope(range, Object{{"Class", string(record->getName())}});
    } else if (const auto *directive = dyn_cast<UsingDirectiveDecl>(declaration)) {
      const std::optional<std::string> name = qualifiedName(directive->getNominatedNamespace());
      note("used_namespaces", Array{range.start, name.value_or("")});
    }
    return !isWanted || Base::TraverseDecl(declaration);
  }

  bool VisitVarDecl(const VarDecl *variable) override {
    if (around.function >= 0 && !isInstance) variables.number(variable);
    if (variable->hasGlobalStorage() && question.wantsGlobals) {
      note(
          "globals",
          Object{
              {"variable", variables.number(variable)},
              {"start", text.place(variable->getInnerLocStart())},
              {"token", text.place(variable->getLocation())},
              {"qualified_name", around.function < 0 ? qualifiedName(variable) : std::nullopt},
              {"is_of_template", variable->getDeclContext()->isRecord() &&
                                     variable->getDeclContext()->isDependentContext()},
          });
    }
    if (isDecltypeAuto(variable->getType())) use(variable->getInit(), "DeclaredType", true);
    return true;
  }

  bool VisitEnumConstantDecl(const EnumConstantDecl *constant) override {
    const Expr *value = constant->getInitExpr();
    // In a template, Clang gives no enumerator its value.
    if (Expr::EvalResult result; isAsked(constant) && value && !value->isValueDependent() &&
                                 value->EvaluateAsInt(result, context)) {
      add(isInstance ? "instance_constants" : "named_constants",
          Array{string(constant->getName()), result.Val.getInt().tryExtValue()});
    }
    return true;
  }

  bool VisitTypedefNameDecl(const TypedefNameDecl *alias) override {
    if (isAsked(alias))
      note("named_classes",
           Array{string(alias->getName()), variables.classIn(alias->getUnderlyingType())});
    return true;
  }

  bool VisitDecltypeTypeLoc(DecltypeTypeLoc type) override {
    use(type.getUnderlyingExpr(), "DeclaredType", true);
    return true;
  }

  bool TraverseDecltypeTypeLoc(DecltypeTypeLoc type, bool qualifier) override {
    const llvm::SaveAndRestore saved(around.isUnevaluated, true);
    return Base::TraverseDecltypeTypeLoc(type, qualifier);
  }

  bool TraverseTypeOfExprTypeLoc(TypeOfExprTypeLoc type, bool qualifier) override {
    const llvm::SaveAndRestore saved(around.isUnevaluated,
                                     !type.getType()->isVariablyModifiedType());
    return Base::TraverseTypeOfExprTypeLoc(type, qualifier);
  }

  bool TraverseLambdaCapture(const LambdaExpr *lambda, const LambdaCapture *capture,
                             const Expr *value) override {
    if (capture->capturesVariable()) variables.captured.insert(capture->getCapturedVar());
    return Base::TraverseLambdaCapture(lambda, capture, value);
  }

  bool TraverseStmt(const Stmt *statement) override {
    if (!statement) return true;
    const llvm::SaveAndRestore saved(around);
    if (const auto *expression = dyn_cast<Expr>(statement)) {
      if (!visitExpression(expression)) return true;
    } else {
      visitStatement(statement);
    }
    return Base::TraverseStmt(statement);
  }

private:
  // What lies around a statement. The first three are where each kind of jump would go from it.
  struct Surroundings {
    int64_t function = -1;
    int64_t breakable = 0;
    int64_t repeated = 0;
    bool isUnevaluated = false;
    bool returnsDeclaredType = false;
    bool isTemplate = false;
  };

  struct Use {
    const char *usage = "Escapes";
    bool isOfPart = false;
  };

  const ASTContext &context;
  const Text &text;
  const Question &question;
  Variables variables;
  Expressions expressions;
  Object facts;
  Surroundings around;
  bool isInstance = false;
  int64_t instanceCount = 0;
  // What the expressions around them do with those that are still to be visited.
  llvm::DenseMap<const Expr *, Use> uses;
  // The `new` that each of these constructors belongs to.
  llvm::DenseMap<const Expr *, SourceRange> allocations;

  void add(StringRef list, Value fact) {
    facts.try_emplace(list.str(), Array()).first->second.getAsArray()->push_back(std::move(fact));
  }

  // Adds a fact that an instance would only repeat.
  void note(StringRef list, Value fact) {
    if (!isInstance) add(list, std::move(fact));
  }

  bool isAsked(const NamedDecl *declaration) const {
    return declaration->getName().starts_with(question.prefix);
  }

  static bool isDecltypeAuto(QualType type) {
    const AutoType *placeholder = type.isNull() ? nullptr : type->getContainedAutoType();
    return placeholder && placeholder->isDecltypeAuto();
  }

  void scope(Range range, Value kind) {
    note("scopes", Object{{"tokens", range}, {"kind", std::move(kind)}});
  }

  void enter(const NamespaceDecl *space, Range range) {
    scope(range, Object{{"Namespace", string(space->isInline() ? "" : space->getName())}});
  }

  void addClasses(const CXXRecordDecl *record, Array &starts) const {
    if (!record || !record->hasDefinition()) return;
    const CXXRecordDecl *pattern = record->getTemplateInstantiationPattern();
    starts.push_back(text.range(pattern ? pattern : record->getDefinition()).start);
    for (const CXXBaseSpecifier &base : record->bases()) {
      if (!base.getType()->isDependentType())
        addClasses(base.getType()->getAsCXXRecordDecl(), starts);
    }
  }

  void enter(const LambdaExpr *lambda, Range range) {
    scope(range, "Lambda");
    const CXXMethodDecl *call = lambda->getCallOperator();
    const bool isDeduced = call->hasCXXExplicitFunctionObjectParameter() &&
                           call->getParamDecl(0)->getType()->isDependentType();
    Array copies;
    for (const LambdaCapture &capture : lambda->captures()) {
      if (isDeduced && capture.capturesVariable() && capture.getCaptureKind() == LCK_ByCopy)
        copies.push_back(Array{variables.number(capture.getCapturedVar()), capture.isImplicit()});
    }
    const auto isThis = [](const LambdaCapture &each) { return each.capturesThis(); };
    note("lambdas", Object{
                        {"tokens", range},
                        {"deduced_copies", std::move(copies)},
                        {"copies_by_default", isDeduced && lambda->getCaptureDefault() == LCD_ByCopy},
                        {"refers_by_default", lambda->getCaptureDefault() == LCD_ByRef},
                        {"implies_this", llvm::any_of(lambda->implicit_captures(), isThis)},
                    });
    around.isTemplate |= lambda->isGenericLambda();
    needsInstances |= around.isTemplate;
  }

  void enter(const FunctionDecl *function, Range range) {
    // A function that is defined by a qualified name lies in the namespaces of its declaration.
    SmallVector<const NamespaceDecl *> spaces;
    for (const DeclContext *each = function->getDeclContext();
         !each->Encloses(function->getLexicalDeclContext()); each = each->getParent()) {
      if (const auto *space = dyn_cast<NamespaceDecl>(each)) spaces.push_back(space);
    }
    for (const NamespaceDecl *space : llvm::reverse(spaces)) enter(space, range);
    const auto *record = dyn_cast<RecordDecl>(function->getDeclContext());
    Array classes;
    addClasses(dyn_cast_or_null<CXXRecordDecl>(record), classes);
    scope(range,
          Object{{"Function",
                  Object{
                      {"has_this", hasThis(function)},
                      {"is_constexpr", function->isConstexpr()},
                      {"classes", std::move(classes)},
                      {"class_id", hasThis(function) ? variables.classNumber(record) : nullptr},
                  }}});
    around.isTemplate = function->isDependentContext();
    needsInstances |= around.isTemplate;
    around.returnsDeclaredType = isDecltypeAuto(function->getDeclaredReturnType());
  }

  // Notes what happens to whatever an lvalue may name. `isExact` allows no parentheses around a
  // name.
  void use(const Expr *expression, const char *usage, bool isExact = false, bool isOfPart = false) {
    if (!expression) return;
    if (isExact) {
      uses[expression->IgnoreImplicit() == expression->IgnoreParenImpCasts()
               ? expression->IgnoreImplicit()
               : nullptr] = {usage, false};
      const auto *copy = dyn_cast<CXXConstructExpr>(expression->IgnoreImplicit());
      if (copy && copy->getNumArgs() > 0 && copy->getParenOrBraceRange().isInvalid())
        use(copy->getArg(0), usage, true);
      return;
    }
    expression = expression->IgnoreParens();
    const auto *cast = dyn_cast<ImplicitCastExpr>(expression);
    const auto *member = dyn_cast<MemberExpr>(expression);
    const auto *comma = dyn_cast<BinaryOperator>(expression);
    const auto *element = dyn_cast<ArraySubscriptExpr>(expression);
    if (const auto *choice = dyn_cast<ConditionalOperator>(expression);
        choice && !choice->isPRValue()) {
      use(choice->getTrueExpr(), usage, false, isOfPart);
      use(choice->getFalseExpr(), usage, false, isOfPart);
    } else if (comma && comma->isCommaOp()) {
      use(comma->getRHS(), usage, false, isOfPart);
    } else if (cast &&
               (cast->isGLValue() || (isOfPart && cast->getCastKind() == CK_ArrayToPointerDecay))) {
      use(cast->getSubExpr(), usage, false, isOfPart);
    } else if (element && element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType()) {
      use(element->getBase(), usage, false, true);
    } else if (member && !member->isArrow() && !namedVariable(member)) {
      use(member->getBase(), member->getMemberDecl()->getType()->isReferenceType() ? "Read" : usage,
          false, true);
    } else {
      uses.try_emplace(expression, Use{usage, isOfPart});
    }
  }

  void noteUses(const Expr *expression) {
    if (const auto *cast = dyn_cast<CastExpr>(expression)) {
      const bool addsConst =
          cast->isGLValue() && cast->getType().isConstQualified() && !hasMutable(cast->getType());
      if (addsConst || cast->getCastKind() == CK_LValueToRValue || cast->getType()->isVoidType()) {
        use(cast->getSubExpr(), "Read");
      }
    } else if (const auto *binary = dyn_cast<BinaryOperator>(expression)) {
      if (binary->isAssignmentOp()) use(binary->getLHS(), "Written");
    } else if (const auto *unary = dyn_cast<UnaryOperator>(expression)) {
      if (unary->isIncrementDecrementOp()) use(unary->getSubExpr(), "Written");
    } else if (const auto *call = dyn_cast<CXXOperatorCallExpr>(expression)) {
      const OverloadedOperatorKind kind = call->getOperator();
      if (call->isAssignmentOp() || kind == OO_PlusPlus || kind == OO_MinusMinus)
        use(call->getArg(0), "Written");
    }
  }

  static bool isOfVirtualBase(const Expr *expression) {
    const auto *cast = dyn_cast<CastExpr>(expression);
    if (cast &&
        llvm::any_of(cast->path(), [](const CXXBaseSpecifier *base) { return base->isVirtual(); }))
      return true;
    const auto *member = dyn_cast<MemberExpr>(expression);
    const Expr *inner = cast ? cast->getSubExpr() : member ? member->getBase() : nullptr;
    return inner && isOfVirtualBase(inner->IgnoreParens());
  }

  static std::string symbolOf(const ValueDecl *declaration) {
    const auto *variable = dyn_cast_or_null<VarDecl>(declaration);
    const bool hasSymbol = variable && variable->hasGlobalStorage() && !variable->isTemplated() &&
                           !variable->isInvalidDecl();
    return hasSymbol ? ASTNameGenerator(variable->getASTContext()).getName(variable) : "";
  }

  // `variable` is null if only the instances of a template can tell what the name means. A use that
  // `isIndirect` has a spelling that means nothing outside its expression.
  void reference(const Expr *expression, const ValueDecl *variable, bool isOfThis,
                 bool isIndirect = false) {
    const Use use = uses.lookup(expression);
    const bool isDeclaredType = StringRef(use.usage) == "DeclaredType";
    const auto *member = dyn_cast<MemberExpr>(expression);
    SourceRange range = expression->getSourceRange();
    if (range.getBegin().isInvalid()) range.setBegin(range.getEnd());
    // Such a name stands for several things at once.
    if (!variable && expression->containsUnexpandedParameterPack()) {
      if (isOfThis) add("uses_of_this", text.place(range.getBegin()));
      return;
    }
    add(isInstance || isIndirect ? "instance_references" : "references",
        Object{
            {"tokens", text.range(range)},
            {"variable", variable ? Value(variables.number(variable, expression)) : nullptr},
            {"spelling", string(text.spelling(range, context.getLangOpts()))},
            {"usage", around.isUnevaluated ? "Unevaluated"
                      : isDeclaredType     ? "Escapes"
                                           : use.usage},
            {"is_of_part", use.isOfPart},
            {"gives_declared_type", isDeclaredType},
            {"is_of_this", isOfThis},
            {"instance", instanceCount},
            {"symbol", string(isInstance || isIndirect ? symbolOf(variable) : "")},
            {"is_of_virtual_base", member && isOfVirtualBase(member)},
        });
  }

  void callee(const Expr *expression, SourceLocation name, const Decl *declaration) {
    // An implicit conversion has no name in the text.
    if (!question.wantsFunctions || name.isInvalid()) return;
    const auto *function = dyn_cast_or_null<FunctionDecl>(declaration);
    const SourceLocation start =
        expression->getBeginLoc().isValid() ? expression->getBeginLoc() : name;
    note("callees",
         Object{
             {"tokens", text.range({start, expression->getEndLoc()})},
             {"spelling",
              string(text.spelling({start, expression->getEndLoc()}, context.getLangOpts()))},
             {"name_offset", text.offset(name).value_or(0) - text.offset(start).value_or(0)},
             {"function", function ? identify(text, writtenFunction(function)) : nullptr},
         });
  }

  // Returns whether to visit the object.
  bool member(const MemberExpr *member) {
    const Expr *object = objectOf(member);
    const ValueDecl *declaration = member->getMemberDecl();
    const auto *name = dyn_cast<DeclRefExpr>(object);
    if (isa<FunctionDecl>(declaration)) callee(member, member->getMemberLoc(), declaration);
    if (name && !name->getDecl()->getDeclName() && isa<FieldDecl>(declaration)) {
      note("anonymous_members", Object{
                                    {"token", text.place(member->getMemberLoc())},
                                    {"union", variables.number(name->getDecl())},
                                    {"member", variables.number(declaration)},
                                });
      return false;
    }
    const ValueDecl *variable = namedVariable(member);
    if (!variable && isa<VarDecl>(declaration)) reference(member, declaration, false, true);
    if (!variable) return true;
    reference(member, variable, isThis(object));
    // Bit-fields and the members of an anonymous union can only be had with the whole object.
    const auto *field = dyn_cast<FieldDecl>(variable);
    if (field && (field->isBitField() || field->getParent()->isAnonymousStructOrUnion()))
      add("uses_of_this", text.place(member->getMemberLoc()));
    return false;
  }

  // Returns whether to visit the operands.
  bool name(const Expr *expression) {
    if (const auto *access = dyn_cast<MemberExpr>(expression)) return member(access);
    // A pointer that a template is given is a value, and names nothing.
    if (const auto *given = dyn_cast<SubstNonTypeTemplateParmExpr>(expression))
      return given->isGLValue();
    if (const auto *name = dyn_cast<DeclRefExpr>(expression)) {
      const ValueDecl *declaration = name->getDecl();
      if (namedVariable(name)) reference(name, declaration, false);
      if (isa<UnresolvedUsingValueDecl>(declaration)) reference(name, nullptr, true);
      if (isa<NonTypeTemplateParmDecl>(declaration) && declaration->getType()->isReferenceType())
        reference(name, nullptr, false);
      if (isa<FunctionDecl>(declaration)) callee(name, name->getLocation(), declaration);
    } else if (const auto *name = dyn_cast<DependentScopeDeclRefExpr>(expression)) {
      reference(name, nullptr, false);
      callee(name, name->getLocation(), nullptr);
    } else if (const auto *overloads = dyn_cast<OverloadExpr>(expression)) {
      const auto *access = dyn_cast<UnresolvedMemberExpr>(overloads);
      const bool isOfThis = access && (access->isImplicitAccess() || isThis(access->getBase()));
      if (!access || isOfThis) reference(overloads, nullptr, isOfThis);
      callee(overloads, overloads->getNameLoc(), nullptr);
      return !isOfThis;
    } else if (const auto *access = dyn_cast<CXXDependentScopeMemberExpr>(expression)) {
      const bool isOfThis = access->isImplicitAccess() || isThis(access->getBase());
      if (isOfThis || isa<DeclRefExpr>(access->getBase()->IgnoreImpCasts()))
        reference(access, nullptr, isOfThis);
      callee(access, access->getMemberLoc(), nullptr);
      return !isOfThis;
    } else if (isa<CXXThisExpr>(expression)) {
      add("uses_of_this", text.place(expression->getExprLoc()));
    }
    return true;
  }

  // `close` is invalid for a constructor that is called without brackets.
  void defaults(const Expr *call, ArrayRef<const Expr *> arguments, SourceLocation close) {
    const auto isDefault = [](const Expr *argument) { return isa<CXXDefaultArgExpr>(argument); };
    const auto *first = llvm::find_if(arguments, isDefault);
    const ArrayRef<const Expr *> left(first, arguments.end());
    const bool isCall = close.isValid();
    if (left.empty() ||
        (!(question.wantsFunctions && isCall) && llvm::none_of(left, namesItsFunction)))
      return;
    const bool isConversion = !isCall && first != arguments.begin();
    const auto *type = call->getType()->getAsRecordDecl();
    if (!isCall && (!type || (isConversion && !qualifiedName(type)))) {
      add("hidden_function_names", text.place(call->getBeginLoc()));
      return;
    }
    const auto made = allocations.find(call);
    if (isConversion) {
      noteDefaults(arguments[0]->getSourceRange(),
                   Object{{"Conversion", string(typeCode(context, call))}}, 1, left);
    } else if (isCall) {
      noteDefaults({call->getBeginLoc(), close}, "Call", first - arguments.begin(), left);
    } else if (made != allocations.end()) {
      noteDefaults(made->second, "Allocation", 0, left);
    } else {
      noteDefaults(call->getSourceRange(), "Declaration", 0, left);
    }
  }

  void noteDefaults(SourceRange range, Value form, int64_t given, ArrayRef<const Expr *> left) {
    Array described;
    for (const Expr *argument : left) described.push_back(describeDefault(context, argument));
    add("defaults", Object{
                        {"start", text.place(range.getBegin())},
                        {"close", text.place(range.getEnd())},
                        {"spelling", string(text.spelling(range, context.getLangOpts()))},
                        {"form", std::move(form)},
                        {"given", given},
                        {"arguments", std::move(described)},
                    });
  }

  // For an initialiser that leaves out a member whose default names its function.
  void aggregate(const InitListExpr *list) {
    if (!list->isSemanticForm()) list = list->getSemanticForm();
    const std::optional<unsigned> given = givenMembers(list);
    if (!given) {
      add("hidden_function_names", text.place(list->getBeginLoc()));
      return;
    }
    const std::optional<Token> before = Lexer::findPreviousToken(
        list->getRBraceLoc(), context.getSourceManager(), context.getLangOpts(), false);
    noteDefaults(list->getSourceRange(), "Call", before && before->is(tok::comma) ? 0 : *given,
                 list->inits().drop_front(*given));
  }

  // Returns whether to visit the operands.
  bool visitExpression(const Expr *expression) {
    noteUses(expression);
    if (const auto *lambda = dyn_cast<LambdaExpr>(expression)) {
      // Each instance of a generic lambda is walked by itself.
      if (isInstance && lambda->isGenericLambda()) return false;
      const Range range = text.range(lambda->getSourceRange());
      if (meets(question.regions, range)) enter(lambda, range);
      around.function = range.start;
      around.returnsDeclaredType =
          isDecltypeAuto(lambda->getCallOperator()->getDeclaredReturnType());
    } else if (const auto *trait = dyn_cast<UnaryExprOrTypeTraitExpr>(expression)) {
      around.isUnevaluated |= !trait->getTypeOfArgument()->isVariablyModifiedType();
    } else if (isa<CXXNoexceptExpr, RequiresExpr>(expression)) {
      around.isUnevaluated = true;
    } else if (isa<PredefinedExpr>(expression) ||
               (isa<SourceLocExpr>(expression) && namesItsFunction(expression))) {
      const SourceRange range = expression->getSourceRange();
      note("function_names",
           Array{text.range(range), string(text.spelling(range, context.getLangOpts())),
                 isa<PredefinedExpr>(expression)});
    } else if (isa<InitListExpr>(expression) && hidesFunctionName(expression)) {
      aggregate(cast<InitListExpr>(expression));
    } else if (const auto *made = dyn_cast<CXXNewExpr>(expression); made && !made->isArray()) {
      allocations[made->getConstructExpr()] = made->getSourceRange();
    } else if (const auto *call = dyn_cast<CallExpr>(expression)) {
      defaults(call, {call->getArgs(), call->getNumArgs()}, call->getRParenLoc());
    } else if (const auto *call = dyn_cast<CXXConstructExpr>(expression)) {
      defaults(call, {call->getArgs(), call->getNumArgs()}, call->getParenOrBraceRange().getEnd());
    } else if (const auto *cast = dyn_cast<CStyleCastExpr>(expression);
               cast && cast->getType()->isVoidType()) {
      const Range range = text.range(cast->getSourceRange());
      if (range.end == range.start + 1) {
        const Expr *operand = cast->getSubExprAsWritten();
        const Value spelling =
            string(text.spelling(operand->getSourceRange(), context.getLangOpts()));
        add("mentions", Object{{"token", range.start},
                               {"spelling", spelling},
                               {"expression", expressions.add(operand)}});
      }
    }
    return name(expression);
  }

  // Whether running it does nothing, so that it may be written twice.
  static bool isInert(const Decl *declaration) {
    const auto *variable = dyn_cast<VarDecl>(declaration);
    if (variable)
      return variable->hasExternalStorage() ||
             variable->isUsableInConstantExpressions(declaration->getASTContext());
    const auto *alias = dyn_cast<TypedefNameDecl>(declaration);
    return !alias || !alias->getUnderlyingType()->isVariablyModifiedType();
  }

  void declarations(const DeclStmt *statement, Range range) {
    Array names;
    Array externs;
    for (const Decl *declaration : statement->decls()) {
      variables.statements[declaration] = statement;
      if (const auto *named = dyn_cast<NamedDecl>(declaration)) {
        names.push_back(
            isa<UsingDirectiveDecl, UsingEnumDecl>(named) ? "" : string(named->getNameAsString()));
      }
      if (const auto *enumeration = dyn_cast<EnumDecl>(declaration)) {
        for (const EnumConstantDecl *constant : enumeration->enumerators())
          names.push_back(string(constant->getName()));
      }
      const auto *variable = dyn_cast<VarDecl>(declaration);
      if (variable && variable->hasExternalStorage()) externs.push_back(variables.number(variable));
    }
    note("declarations", Object{
                             {"tokens", range},
                             {"names", std::move(names)},
                             {"externs", std::move(externs)},
                             {"is_inert", llvm::all_of(statement->decls(), isInert)},
                         });
  }

  void loop(const ForStmt *loop) {
    const auto *statement = dyn_cast_or_null<DeclStmt>(loop->getInit());
    const auto *counter = statement && statement->isSingleDecl()
                              ? dyn_cast<VarDecl>(statement->getSingleDecl())
                              : nullptr;
    const Expr *first = counter ? counter->getInit() : nullptr;
    add("loops",
        Object{
            {"token", text.place(loop->getForLoc())},
            {"declared", first ? Value(variables.number(counter)) : nullptr},
            {"initialisation",
             expressions.add(first ? first : dyn_cast_or_null<Expr>(loop->getInit()))},
            {"test", expressions.add(loop->getConditionVariable() ? nullptr : loop->getCond())},
            {"increment", expressions.add(loop->getInc())},
        });
  }

  void visitStatement(const Stmt *statement) {
    const Range range = text.range(statement->getSourceRange());
    const auto jump = [&](int64_t target) {
      note("jumps", Object{{"token", range.start}, {"target", target}});
    };
    if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt, SwitchStmt>(statement))
      around.breakable = range.start;
    if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement)) around.repeated = range.start;
    if (isa<BreakStmt>(statement)) jump(around.breakable);
    if (isa<ContinueStmt>(statement)) jump(around.repeated);
    if (isa<ReturnStmt, CoreturnStmt>(statement)) jump(around.function);
    if (const auto *go = dyn_cast<GotoStmt>(statement))
      jump(text.place(go->getLabel()->getLocation()));
    if (const auto *result = dyn_cast<ReturnStmt>(statement); result && result->getRetValue()) {
      if (around.returnsDeclaredType) use(result->getRetValue(), "DeclaredType", true);
      if (const auto *name = dyn_cast<DeclRefExpr>(asWritten(result->getRetValue())))
        note("returned_names", text.place(name->getLocation()));
    }
    if (const auto *list = dyn_cast<DeclStmt>(statement)) declarations(list, range);
    if (isa<CompoundStmt>(statement) && range.end == range.start + 1 &&
        (isInstance || around.isTemplate))
      add(isInstance ? "reached" : "unreached", range.start);
    if (isInstance) return;
    if (const auto *counted = dyn_cast<ForStmt>(statement);
        counted && meets(question.regions, range))
      loop(counted);
    if (const auto *over = dyn_cast<CXXForRangeStmt>(statement); over && over->getRangeInit()) {
      add("range_loops",
          Object{{"token", range.start}, {"colon", text.place(over->getColonLoc())}});
    }
    if (!meets(question.formulas, range)) return;
    for (const Stmt *child : statement->children()) {
      const auto *formula = dyn_cast_or_null<Expr>(child);
      const Range own = formula ? text.range(formula->getSourceRange()) : Range{0, 0};
      if (meets(question.formulas, own))
        add("formulas", Array{own.start, expressions.add(formula)});
    }
  }
};

} // namespace warpline
