// Describes expressions as they are written, without their parentheses and implicit conversions.
#pragma once

#include "variables.h"

namespace warpline {

// The object whose member is named, seen through anonymous structures and unions.
inline const Expr *objectOf(const MemberExpr *member) {
  const Expr *object = member->getBase()->IgnoreParenImpCasts();
  const auto *inner = dyn_cast<MemberExpr>(object);
  const auto *field = inner ? dyn_cast<FieldDecl>(inner->getMemberDecl()) : nullptr;
  return field && field->isAnonymousStructOrUnion() ? objectOf(inner) : object;
}

// Whether it is `this` or `*this`.
inline bool isThis(const Expr *object) {
  object = object->IgnoreParenImpCasts();
  const auto *unary = dyn_cast<UnaryOperator>(object);
  return isa<CXXThisExpr>(unary && unary->getOpcode() == UO_Deref
                              ? unary->getSubExpr()->IgnoreParenImpCasts()
                              : object);
}

// The variable, or the member of `*this`, that an expression names.
inline const ValueDecl *namedVariable(const Expr *expression) {
  if (const auto *name = dyn_cast<DeclRefExpr>(expression)) {
    return isVariable(name->getDecl()) && !isa<FieldDecl>(name->getDecl()) ? name->getDecl()
                                                                           : nullptr;
  }
  const auto *member = dyn_cast<MemberExpr>(expression);
  if (!member) return nullptr;
  const Expr *object = objectOf(member);
  // A static member is the same variable through any object.
  if (isa<VarDecl>(member->getMemberDecl())) {
    return isThis(object) || isa<DeclRefExpr>(object) ? member->getMemberDecl() : nullptr;
  }
  const auto *field = dyn_cast<FieldDecl>(member->getMemberDecl());
  return field && field->getIdentifier() && isThis(object) ? field : nullptr;
}

inline const Expr *asWritten(const Expr *expression) {
  const Expr *inner = expression->IgnoreUnlessSpelledInSource()->IgnoreParens();
  // The braces of `x = {1}` group, as parentheses do. In a template they have no type.
  const auto *list = dyn_cast<InitListExpr>(inner);
  if (list && list->getNumInits() == 1 &&
      (list->getType()->isScalarType() || list->getType()->isVoidType()))
    inner = list->getInit(0);
  return inner == expression ? inner : asWritten(inner);
}

class Expressions {
public:
  Expressions(const ASTContext &context, const Text &text, Variables &variables)
      : context(context), text(text), variables(variables) {}

  Array all;

  Value add(const Expr *expression, unsigned depth = 0) {
    if (!expression) return nullptr;
    const Expr *written = asWritten(expression);
    Node node = depth < deepest ? parts(written) : Node{"Other", "", {}};
    Array operands;
    for (const Expr *operand : node.operands) operands.push_back(add(operand, depth + 1));
    const ValueDecl *variable = namedVariable(written);
    const QualType type = written->getType().isNull() ? context.DependentTy : written->getType();
    llvm::FoldingSetNodeID identity;
    written->Profile(identity, context, true);
    all.push_back(Object{
        {"kind", variable ? "Variable" : node.kind},
        {"operator", node.symbol},
        {"tokens", text.range(written->getSourceRange())},
        {"operands", variable ? Array() : std::move(operands)},
        {"variable", variable ? Value(variables.number(variable, written)) : nullptr},
        {"value", valueOf(written)},
        {"shape", shapeOf(type)},
        {"sort", sortOf(context, type)},
        {"type_name", type->isEnumeralType() || type->isVoidPointerType()
                          ? string(type.getCanonicalType().getUnqualifiedType().getAsString())
                          : ""},
        {"is_object", written->isGLValue() && type->isObjectType()},
        {"is_const", type.isConstQualified()},
        {"is_bit_field", written->refersToBitField()},
        {"identity", identity.ComputeHash()},
    });
    return all.size() - 1;
  }

private:
  // Whatever lies deeper is described as `Other`.
  static constexpr unsigned deepest = 256;

  struct Node {
    const char *kind;
    std::string symbol;
    SmallVector<const Expr *, 3> operands;
  };

  const ASTContext &context;
  const Text &text;
  Variables &variables;

  Value valueOf(const Expr *expression) const {
    Expr::EvalResult result;
    const bool isKnown = !expression->isValueDependent() && !expression->getType().isNull() &&
                         expression->EvaluateAsInt(result, context);
    return isKnown ? Value(result.Val.getInt().tryExtValue()) : nullptr;
  }

  static Node overloaded(const CXXOperatorCallExpr *call) {
    const OverloadedOperatorKind kind = call->getOperator();
    const std::string symbol = getOperatorSpelling(kind);
    if (kind == OO_Call || kind == OO_Subscript || kind == OO_Arrow) return {"Other", "", {}};
    if (call->getNumArgs() == 1) return {"Prefix", symbol, {call->getArg(0)}};
    if (kind == OO_PlusPlus || kind == OO_MinusMinus) return {"Postfix", symbol, {call->getArg(0)}};
    return {"Binary", symbol, {call->getArg(0), call->getArg(1)}};
  }

  static Node parts(const Expr *expression) {
    if (const auto *binary = dyn_cast<BinaryOperator>(expression)) {
      return {"Binary", binary->getOpcodeStr().str(), {binary->getLHS(), binary->getRHS()}};
    }
    if (const auto *binary = dyn_cast<CXXRewrittenBinaryOperator>(expression)) {
      return {"Binary", binary->getOpcodeStr().str(), {binary->getLHS(), binary->getRHS()}};
    }
    if (const auto *unary = dyn_cast<UnaryOperator>(expression)) {
      const std::string symbol = UnaryOperator::getOpcodeStr(unary->getOpcode()).str();
      return {unary->isPostfix() ? "Postfix" : "Prefix", symbol, {unary->getSubExpr()}};
    }
    if (const auto *call = dyn_cast<CXXOperatorCallExpr>(expression)) return overloaded(call);
    if (const auto *call = dyn_cast<CallExpr>(expression)) {
      Node node{"Call", "", {}};
      for (const Expr *argument : call->arguments())
        if (!isa<CXXDefaultArgExpr>(argument)) node.operands.push_back(argument);
      return node;
    }
    if (const auto *choice = dyn_cast<ConditionalOperator>(expression)) {
      return {
          "Conditional", "", {choice->getCond(), choice->getTrueExpr(), choice->getFalseExpr()}};
    }
    if (const auto *cast = dyn_cast<ExplicitCastExpr>(expression))
      return {"Cast", "", {cast->getSubExpr()}};
    if (const auto *member = dyn_cast<MemberExpr>(expression); member && !member->isArrow()) {
      if (!member->getMemberDecl()->getType()->isReferenceType())
        return {"Member", "", {member->getBase()}};
    }
    if (const auto *member = dyn_cast<CXXDependentScopeMemberExpr>(expression);
        member && !member->isArrow()) {
      if (!member->isImplicitAccess()) return {"Member", "", {member->getBase()}};
    }
    const auto *name = dyn_cast<DeclRefExpr>(expression);
    const bool isConstant =
        isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, CXXBoolLiteralExpr, GNUNullExpr,
            UnaryExprOrTypeTraitExpr, SizeOfPackExpr>(expression) ||
        (name && isa<EnumConstantDecl, NonTypeTemplateParmDecl>(name->getDecl()));
    if (isa<DependentScopeDeclRefExpr>(expression)) return {"DependentName", "", {}};
    return {isConstant ? "Constant" : "Other", "", {}};
  }
};

} // namespace warpline
