// What a type is made of: for the facts, and for the text itself through `__warpline_type`.
#pragma once

#include "text.h"

#include <clang/AST/RecordLayout.h>
#include <clang/Sema/Sema.h>

namespace warpline {

inline const char *shapeOf(QualType type) {
  if (type->isPointerType()) return "Pointer";
  if (type->isIncompleteArrayType()) return "IncompleteArray";
  if (type->isArrayType()) return "Array";
  if (type->getAsRecordDecl() || type->isVectorType() || type->isMatrixType()) return "Class";
  if (type->isDependentType() || type->isUndeducedType()) return "Dependent";
  const bool isPlain = type->isBuiltinType() && type->isIntegerType() && !type->isBooleanType();
  return isPlain ? "Integer" : "OtherScalar";
}

// See `Sort` in `src/variable.rs`.
inline const char *sortOf(const ASTContext &context, QualType whole) {
  const QualType type = context.getBaseElementType(whole).getAtomicUnqualifiedType();
  if (type->isDependentType() || type->isUndeducedType()) return "Dependent";
  if (type->isIntegralOrUnscopedEnumerationType())
    return context.getIntWidth(type) > 64 ? "WideInteger" : "Integer";
  if (type->isRealFloatingType()) return "Floating";
  if (type->isAnyComplexType()) return "Complex";
  if (type->isPointerType()) return "Pointer";
  const RecordDecl *record = type->getAsRecordDecl();
  if (!record) return "Other";
  // An instance of a template is completed when some use needs that.
  const auto *instance = dyn_cast<CXXRecordDecl>(record);
  const bool isInstance = instance && (isa<ClassTemplateSpecializationDecl>(instance) ||
                                       instance->getInstantiatedFromMemberClass());
  return record->getDefinition() || isInstance ? "Record" : "Incomplete";
}

// What a pointer points to or an array holds, or null.
inline QualType innerType(const ASTContext &context, QualType type) {
  if (const ArrayType *array = context.getAsArrayType(type)) return array->getElementType();
  return type->isPointerType() ? type->getPointeeType() : QualType();
}

inline Array shapesOf(const ASTContext &context, QualType type) {
  Array shapes;
  for (; !type.isNull(); type = innerType(context, type)) shapes.push_back(shapeOf(type));
  return shapes;
}

// The definition of a class, or of the class of an array's elements.
inline const RecordDecl *heldClass(QualType type) {
  const RecordDecl *record = type->getBaseElementTypeUnsafe()->getAsRecordDecl();
  return record && !record->isInvalidDecl() ? record->getDefinition() : nullptr;
}

inline bool hasMutable(QualType type) {
  const auto *record = dyn_cast_or_null<CXXRecordDecl>(heldClass(type));
  return record && record->hasMutableFields();
}

// Whether `test` holds for the type of one of a class's direct bases or members.
inline bool anyPart(const RecordDecl *record, llvm::function_ref<bool(QualType)> test) {
  const auto *withBases = dyn_cast<CXXRecordDecl>(record);
  const auto passes = [&](const CXXBaseSpecifier &base) { return test(base.getType()); };
  return (withBases && llvm::any_of(withBases->bases(), passes)) ||
         llvm::any_of(record->fields(),
                      [&](const FieldDecl *field) { return test(field->getType()); });
}

inline bool mayHoldAddress(QualType type) {
  const RecordDecl *record = heldClass(type);
  if (record) return anyPart(record, mayHoldAddress);
  const Type *element = type->getBaseElementTypeUnsafe();
  return !element->isArithmeticType() && !element->isEnumeralType();
}

inline bool holdsClosure(QualType type) {
  const RecordDecl *record = heldClass(type);
  return record && !record->isUnion() && (record->isLambda() || anyPart(record, holdsClosure));
}

// Fills in one instance of the class template that `src/oracle.hpp` declares.
class Oracle {
public:
  explicit Oracle(Sema &sema) : sema(sema), context(sema.getASTContext()) {}

  void answer(ClassTemplateSpecializationDecl *instance) {
    const QualType type = instance->getTemplateArgs()[0].getAsType();
    const bool isComplete =
        type->isObjectType() && sema.isCompleteType(instance->getPointOfInstantiation(), type);
    const auto *record = isComplete ? dyn_cast_or_null<CXXRecordDecl>(heldClass(type)) : nullptr;
    const llvm::StringMap<bool> answers = {
        {"is_complete", isComplete},
        {"is_frozen", context.getBaseElementType(type).isConstQualified() && !hasMutable(type)},
        {"is_closure", record && record->isLambda()},
        {"holds_closure", record && holdsClosure(type)},
        {"is_fixed_closure", record && record->isLambda() &&
                                 record->getLambdaCallOperator()->isConst() && !hasMutable(type)},
    };
    for (Decl *member : instance->decls()) {
      if (auto *alias = dyn_cast<TypedefNameDecl>(member); alias && record && !record->isUnion()) {
        alias->setTypeSourceInfo(
            context.getTrivialTypeSourceInfo(function(context.VoidTy, parts(record))));
      } else if (auto *questions = dyn_cast<EnumDecl>(member)) {
        for (EnumConstantDecl *question : questions->enumerators()) {
          llvm::APSInt value = question->getInitVal();
          value = static_cast<uint64_t>(answers.lookup(question->getName()));
          question->setInitVal(context, value);
        }
      }
    }
  }

private:
  // The numbers are those of `src/oracle.hpp`.
  enum Role : uint8_t { Held = 1, VirtualBase, Pointer, Reference };

  Sema &sema;
  ASTContext &context;

  QualType function(QualType result, ArrayRef<QualType> parameters) const {
    return context.getFunctionType(result, parameters, {});
  }

  QualType number(uint64_t value) const {
    const QualType array = context.getConstantArrayType(context.CharTy, llvm::APInt(64, value),
                                                        nullptr, ArraySizeModifier::Normal, 0);
    return context.getPointerType(array);
  }

  QualType part(QualType type, Role role, int64_t offset) const {
    // No template can be given a type with an extent that is known only at run time.
    const QualType named = type->isVariablyModifiedType() ? context.VoidTy : type;
    return context.getPointerType(
        function(context.getPointerType(named), {number(role), number(offset + 1)}));
  }

  SmallVector<QualType> parts(const CXXRecordDecl *record) const {
    const ASTRecordLayout &layout = context.getASTRecordLayout(record);
    SmallVector<QualType> parts;
    for (const CXXBaseSpecifier &base : record->bases()) {
      const CXXRecordDecl *declaration = base.getType()->getAsCXXRecordDecl();
      parts.push_back(
          base.isVirtual()
              ? part(base.getType(), VirtualBase, 0)
              : part(base.getType(), Held, layout.getBaseClassOffset(declaration).getQuantity()));
    }
    const bool isOpen = record->isLambda() || record->isAggregate();
    for (const FieldDecl *field : record->fields()) {
      const QualType type = field->getType();
      const auto bits = static_cast<int64_t>(layout.getFieldOffset(field->getFieldIndex()));
      const int64_t offset = context.toCharUnitsFromBits(bits).getQuantity();
      if (heldClass(type) && !type->isIncompleteArrayType() &&
          !context.getTypeSizeInChars(type).isZero()) {
        parts.push_back(part(type, Held, offset));
      } else if (isOpen && type->isReferenceType() && !type->isFunctionReferenceType()) {
        parts.push_back(part(type->getPointeeType(), Reference, offset));
      } else if (isOpen && type->isPointerType() && !type->isFunctionPointerType()) {
        parts.push_back(part(type->getPointeeType(), Pointer, offset));
      }
    }
    return parts;
  }
};

} // namespace warpline
