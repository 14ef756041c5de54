//! Our own types for kinds that Kubernetes or another project defines.

/// Implements kube's `Resource` for a type that has the name of its kind, and a field `metadata`.
///
/// kube's derive needs a full type to inherit from, which these kinds lack or must differ from.
#[macro_export]
macro_rules! impl_resource {
    ($kind:ident: $scope:ident, $group:expr, $version:literal, $plural:literal $(, metadata_api: $only:literal)?) => {
        impl ::kube::Resource for $kind {
            type DynamicType = ();
            type Scope = ::kube::core::$scope;

            fn kind((): &()) -> ::std::borrow::Cow<'_, str> {
                stringify!($kind).into()
            }

            fn group((): &()) -> ::std::borrow::Cow<'_, str> {
                $group.into()
            }

            fn version((): &()) -> ::std::borrow::Cow<'_, str> {
                $version.into()
            }

            fn plural((): &()) -> ::std::borrow::Cow<'_, str> {
                $plural.into()
            }

            $(fn metadata_api() -> bool {
                $only
            })?

            fn meta(&self) -> &::kube::api::ObjectMeta {
                &self.metadata
            }

            fn meta_mut(&mut self) -> &mut ::kube::api::ObjectMeta {
                &mut self.metadata
            }
        }
    };
}
