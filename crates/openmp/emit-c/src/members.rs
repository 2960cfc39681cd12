//! The code by which `this` and the data members that a target region uses reach its kernel.

use warpline_abi::offload::{Passing, flags};
use warpline_abi::outline::Outline;
use warpline_omp_plan::{DIRECTIONS, Kernel, Mappers, Member, Object};

use crate::Generator;
use crate::kernel::Parameter;
use crate::mapping::Item;
use crate::names::without_this;
use crate::writer::quoted;

const IMPLICIT: u32 = DIRECTIONS | flags::IMPLICIT;

impl Generator<'_> {
    pub(crate) fn object_parameters(
        &mut self,
        request: &str,
        kernel: &Kernel,
        block: usize,
        parameters: &mut Vec<Parameter>,
    ) {
        if let Some(object) = &kernel.object {
            code!(self, "if ({}) {{", call!(Outline::IsUsed, block, parameters.len()));
            self.map_object(request, object, &kernel.mappers);
            self.write("}");
            parameters.push(Parameter::plain(
                "this",
                Passing::Address.flags() | IMPLICIT,
                "(void *)this".into(),
                "sizeof *this".into(),
            ));
        }
        for member in &kernel.virtual_members {
            let named = self.named(&member.subject);
            code!(self, "if ({}) {{", call!(Outline::IsUsed, block, parameters.len()));
            if member.needs_item {
                self.add_with_mappers(
                    request,
                    &self.whole(&named, &IMPLICIT.to_string()),
                    &kernel.mappers,
                );
            }
            self.attach(request, member);
            self.write("}");
            parameters
                .push(self.variable_parameter(&named, Passing::Address.flags() | flags::IMPLICIT));
        }
    }

    /// Maps the data members that the region uses, or all of the object.
    fn map_object(
        &mut self,
        request: &str,
        Object { is_whole, is_listed, members }: &Object,
        mappers: &Mappers,
    ) {
        let this = Item {
            name: quoted("*this"),
            flags: IMPLICIT.to_string(),
            first: "*this".into(),
            size: "sizeof *this".into(),
            object: "(void *)this".into(),
            base_pointer: "0".into(),
        };
        if *is_whole {
            self.declare_virtual_table("*this");
            code!(self, "__omp_attach_all({}, {}, this);", request, this.name);
        }
        if *is_whole && !is_listed {
            self.add_with_mappers(request, &this, mappers);
        }
        for member in members {
            let named = self.named(&member.subject);
            if member.needs_item && named.variable.is_reference {
                let item = Item {
                    base_pointer: self.place_of_reference(&named.code),
                    ..self.whole(&named, &IMPLICIT.to_string())
                };
                self.add_with_mappers(request, &item, mappers);
            } else if member.needs_item {
                let item = Item {
                    object: this.object.clone(),
                    ..self.whole(&named, &(IMPLICIT | flags::MEMBER).to_string())
                };
                self.add_with_mappers(request, &item, mappers);
            }
            self.attach(request, member);
        }
    }

    /// Attaches a member if it is a pointer, and maps what the lambdas in it capture.
    fn attach(&mut self, request: &str, Member { subject, is_attached, .. }: &Member) {
        if *is_attached {
            let address = self.address(&self.named(subject).code);
            code!(self, "__omp_attach_all({}, {}, {address});", request, quoted(&subject.spelling));
        }
    }

    /// Code for the word of `*this` that holds a member which is a reference, or for null if it is none.
    pub(crate) fn place_of_reference(&self, member: &str) -> String {
        let path = without_this(member);
        let (class, name) =
            path.rsplit_once("::").unwrap_or(("__remove_cv(__typeof__(*this))", path));
        format!(
            "(__is_reference(decltype({member})) ? (char *)({class} *)this + __builtin_offsetof({class}, {name}) : 0)"
        )
    }
}
