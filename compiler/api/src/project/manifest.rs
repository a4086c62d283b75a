//! The keys of a `.fidproj` file.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

/// A table of the manifest. The keys after `ignored` occur in existing projects, and mean nothing to clefc.
macro_rules! table {
    ($name:ident { $($field:ident: $ty:ty,)* } ignored { $($ignored:ident)* }) => {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(super) struct $name {
            $(pub $field: $ty,)*
            $(#[allow(dead_code)] $ignored: Option<IgnoredAny>,)*
        }
    };
}

type Text = Option<Spanned<String>>;

table! {
    Manifest {
        package: Package,
        compilation: Compilation,
        build: Build,
        dependencies: BTreeMap<String, Spanned<toml::Value>>,
        platform: Platform,
        link: Link,
        budget: Budget,
        embedded: Option<Spanned<IgnoredAny>>,
    }
    ignored { optimization flash debug serial boot }
}

table! {
    Package { name: Text, }
    ignored { version description authors license }
}

table! {
    Compilation {
        target: Text,
        stack_size: Option<u32>,
        region_size: Option<u32>,
        memory_model: Option<MemoryModel>,
        clock_mhz: Option<Spanned<f64>>,
        pipeline: Option<Spanned<u32>>,
        chip: Text,
    }
    ignored { max_stack_size heap_size linker_script }
}

table! {
    Build { sources: Option<Vec<Spanned<String>>>, output: Text, }
    ignored { output_kind output_formats linker_script }
}

table! {
    Platform { board: Text, }
    ignored {
        runtime_model os arch substrate vendor family device clock_mhz ns_per_weight_unit description word_size
        template variant
    }
}

table! {
    Link { objects: Vec<Spanned<String>>, libraries: Vec<Spanned<String>>, }
    ignored {}
}

table! {
    Budget { flash: Option<Spanned<u32>>, ram: Option<Spanned<u32>>, stack: Option<Spanned<u32>>, }
    ignored {}
}

/// The last three are the names that older manifests use.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum MemoryModel {
    Static,
    Region,
    Standard,
    StackOnly,
    StaticPools,
    Arena,
}

impl MemoryModel {
    /// Firmware has no allocator but the region, so `standard` means that too.
    pub fn may_allocate(self) -> bool {
        !matches!(self, Self::Static | Self::StackOnly)
    }
}
