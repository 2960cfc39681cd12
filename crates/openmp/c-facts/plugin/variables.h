// Numbers the variables and the classes that the facts mention, and describes each.
#pragma once

#include "types.h"

#include <clang/AST/ExprCXX.h>

#include <map>

namespace warpline {

// How the unit itself can write a type or an expression, in any scope.
inline PrintingPolicy codePolicy(const ASTContext &context) {
  PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.FullyQualifiedName = true;
  return policy;
}

// Its name from the global namespace, unless it lies in a function, a template or an unnamed class.
inline std::optional<std::string> qualifiedName(const NamedDecl *declaration) {
  const ASTContext &context = declaration->getASTContext();
  const DeclContext *scope = declaration->getDeclContext();
  if (scope->isDependentContext() ||
      (declaration->getParentFunctionOrMethod() && !declaration->isLocalExternDecl())) {
    return std::nullopt;
  }
  for (; !scope->isTranslationUnit(); scope = scope->getParent()) {
    const auto *record = dyn_cast<RecordDecl>(scope);
    if (record && !record->getIdentifier()) return std::nullopt;
  }
  std::string name;
  llvm::raw_string_ostream out(name);
  declaration->printQualifiedName(out, codePolicy(context));
  return name;
}

inline bool isVariable(const Decl *declaration) {
  return isa<VarDecl, FieldDecl, BindingDecl>(declaration);
}

class Variables {
public:
  Variables(const ASTContext &context, const Text &text) : context(context), text(text) {}

  // The statements that declare locals.
  llvm::DenseMap<const Decl *, const DeclStmt *> statements;
  // The locals that a lambda's list of captures names.
  llvm::DenseSet<const Decl *> captured;

  // A base class may occur twice, and then the `use` tells `Left::x` from `Right::x`.
  int64_t number(const ValueDecl *declaration, const Expr *use = nullptr) {
    const Key key{declaration->getCanonicalDecl(), wayTo(use)};
    auto [entry, isNew] = numbers.try_emplace(key, declarations.size());
    if (isNew) declarations.push_back(declaration);
    // `extern int a[];` may be completed later.
    if (declarations[entry->second]->getType()->isIncompleteArrayType())
      declarations[entry->second] = declaration;
    return entry->second;
  }

  // The class that is left of a type without its references, pointers and array dimensions.
  Value classIn(QualType type) {
    type = type.getNonReferenceType();
    for (QualType inner = type; !inner.isNull(); inner = innerType(context, inner)) type = inner;
    return classNumber(type->getAsRecordDecl());
  }

  Value classNumber(const RecordDecl *record) {
    if (!record) return nullptr;
    auto [entry, isNew] = numbers.try_emplace({record->getCanonicalDecl(), {}}, classes.size());
    if (isNew) classes.push_back(record);
    return entry->second;
  }

  Array describeVariables() {
    Array described;
    for (const ValueDecl *declaration : declarations) described.push_back(describe(declaration));
    return described;
  }

  // Describing one class may number others.
  Array describeClasses() {
    Array described;
    while (described.size() < classes.size()) {
      const RecordDecl *record = classes[described.size()];
      const auto *instance = dyn_cast<CXXRecordDecl>(record);
      const Decl *pattern = instance ? instance->getTemplateInstantiationPattern() : nullptr;
      Array fields;
      if (!instance) addFields(record, fields);
      described.push_back(Object{
          {"first_declared",
           text.place((pattern ? pattern : record)->getCanonicalDecl()->getLocation())},
          {"fields", std::move(fields)},
      });
    }
    return described;
  }

private:
  const ASTContext &context;
  const Text &text;
  using Way = std::vector<const CXXBaseSpecifier *>;
  using Key = std::pair<const Decl *, Way>;
  std::map<Key, int64_t> numbers;
  std::vector<const ValueDecl *> declarations;
  std::vector<const RecordDecl *> classes;

  // The bases through which a data member is reached, from its own class to the first virtual one.
  static Way wayTo(const Expr *use) {
    const auto *member = dyn_cast_or_null<MemberExpr>(use);
    Way way;
    if (!member || !isa<FieldDecl>(member->getMemberDecl())) return way;
    for (const auto *cast = dyn_cast<CastExpr>(member->getBase()); cast;
         cast = dyn_cast<CastExpr>(cast->getSubExpr())) {
      for (const CXXBaseSpecifier *base : llvm::reverse(cast->path())) {
        if (base->isVirtual()) return way;
        way.push_back(base);
      }
    }
    return way;
  }

  void addFields(const RecordDecl *record, Array &fields) {
    if (record->isUnion() || !record->getDefinition()) return;
    for (const FieldDecl *field : record->getDefinition()->fields()) {
      if (field->isAnonymousStructOrUnion()) {
        addFields(field->getType()->getAsRecordDecl(), fields);
      } else if (Value inner = classIn(field->getType()); inner != nullptr) {
        fields.push_back(Object{
            {"name", string(field->getName())},
            {"shapes", shapesOf(context, field->getType())},
            {"class", std::move(inner)},
        });
      }
    }
  }

  bool refersToConstant(const VarDecl *reference) const {
    const Expr *value = reference->getInit();
    if (!reference->isConstexpr() || !value || value->isValueDependent()) return false;
    const APValue *address = reference->evaluateValue();
    const auto *referent = dyn_cast_or_null<VarDecl>(
        address && address->isLValue() ? address->getLValueBase().dyn_cast<const ValueDecl *>()
                                       : nullptr);
    return referent && referent != reference && isConstant(referent, referent->getType());
  }

  // Whether its value is known at compile time, so that every copy of it is alike.
  bool isConstant(const VarDecl *variable, QualType type) const {
    if (!variable || isa<ParmVarDecl>(variable)) return false;
    if (variable->getType()->isReferenceType()) return refersToConstant(variable);
    if (!context.getBaseElementType(type).isConstQualified() || type.isVolatileQualified() ||
        hasMutable(type)) {
      return false;
    }
    const VarDecl *definition = nullptr;
    const Expr *value = variable->getAnyInitializer(definition);
    if (variable->isConstexpr()) return true;
    if (!value) return false;
    if (variable->hasGlobalStorage() && !context.getLangOpts().CPlusPlus) return true;
    if (variable->isStaticDataMember() && !definition->isInline() && !definition->isOutOfLine())
      return true;
    const bool isNumber = type->isArithmeticType() || type->isEnumeralType();
    return isNumber && !value->isValueDependent() && value->isEvaluatable(context);
  }

  Value describe(const ValueDecl *declaration) {
    const auto *variable = dyn_cast<VarDecl>(declaration);
    const auto *field = dyn_cast<FieldDecl>(declaration);
    const auto *binding = dyn_cast<BindingDecl>(declaration);
    const Expr *bound = binding ? binding->getBinding() : nullptr;
    const VarDecl *owner =
        binding ? dyn_cast_or_null<VarDecl>(binding->getDecomposedDecl()) : variable;
    const QualType declared =
        declaration->getType().isNull() ? context.DependentTy : declaration->getType();
    const QualType type = declared.getNonPackExpansionType().getNonReferenceType();
    const Decl *first = declaration->getCanonicalDecl();
    const DeclStmt *statement = statements.lookup(binding ? owner : first);
    const bool isStatic = owner && owner->hasGlobalStorage();
    const bool isKnown = !type->isDependentType() && !type->isUndeducedType();
    const bool isConstant = this->isConstant(variable, type);
    Array lengths;
    bool isVariableLength = false;
    for (QualType level = type; level->isArrayType(); level = innerType(context, level)) {
      const ConstantArrayType *array = context.getAsConstantArrayType(level);
      lengths.push_back(array ? array->getZExtSize() : 0);
      isVariableLength |= level->isVariableArrayType();
    }
    const bool isBuiltIn = isKnown && type->isBuiltinType();
    return Object{
        {"name", string(declaration->getNameAsString())},
        {"declared_at", text.place(first->getLocation())},
        {"declaration",
         text.range(statement ? statement->getSourceRange() : first->getSourceRange())},
        {"storage", field ? "Member" : isStatic ? "Static" : "Automatic"},
        {"shapes", shapesOf(context, type)},
        {"lengths", std::move(lengths)},
        {"sort", sortOf(context, type)},
        {"built_in_type",
         isBuiltIn
             ? string(type.getCanonicalType().getUnqualifiedType().getAsString(codePolicy(context)))
             : nullptr},
        {"is_parameter", isa<ParmVarDecl>(declaration)},
        {"is_static_member", variable && variable->isStaticDataMember()},
        {"is_reference", declared.getNonPackExpansionType()->isReferenceType()},
        {"is_function", type->isFunctionType()},
        {"is_binding", binding != nullptr},
        {"is_bit_field", field ? field->isBitField() : bound && bound->refersToBitField()},
        {"is_register", variable && variable->getStorageClass() == SC_Register},
        {"is_deduced", declared->getContainedDeducedType() != nullptr},
        {"is_const", context.getBaseElementType(type).isConstQualified()},
        {"is_restrict", type.isRestrictQualified()},
        {"is_constant", isConstant},
        {"is_constexpr", isConstant && variable->isConstexpr()},
        {"has_mutable", hasMutable(type)},
        {"is_thread_local", owner && owner->getTLSKind() != VarDecl::TLS_None},
        {"is_plain_old_data", isKnown && type.isPODType(context)},
        {"is_numeric", isKnown && !mayHoldAddress(type)},
        {"is_variable_length", isVariableLength},
        {"is_pack", declaration->isParameterPack()},
        {"is_in_captures", captured.contains(declaration)},
        {"class", classIn(type)},
        {"qualified_name",
         isStatic && context.getLangOpts().CPlusPlus ? qualifiedName(declaration) : std::nullopt},
    };
  }
};

} // namespace warpline
