//! MLIR's types.

use std::fmt;
use std::rc::Rc;

use fugato_ir as ir;

/// A size, a stride or an offset: none if only known at run time.
pub(super) type Extent = Option<i64>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Index,
    /// An integer or a float.
    Of(ir::Type),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Scalar(Element),
    Vector(Rc<[u32]>, Element),
    /// Only as the type of a constant.
    Tensor(Rc<[u64]>, Element),
    MemRef(Rc<MemRef>),
    Function(Rc<FunctionType>),
    /// One that is not supported, as it was written. It may still stand in an attribute.
    Other(Rc<str>),
}

/// However its layout was written, it is kept as strides, which count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct MemRef {
    pub sizes: Vec<Extent>,
    pub strides: Vec<Extent>,
    pub offset: Extent,
    /// Whether it has the identity layout, even if its strides are not static.
    pub is_dense: bool,
    /// A scalar or a vector of one dimension.
    pub element: Type,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct FunctionType {
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
}

impl Element {
    pub fn lowered(self, pointer_bits: u32) -> ir::Type {
        match self {
            Self::Index => ir::Type::int(pointer_bits),
            Self::Of(ty) => ty,
        }
    }

    /// The width of a literal. That of an `index` is 64 on every target.
    pub fn literal_bits(self) -> u32 {
        self.lowered(64).lane_bits(64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Of(ty) if ty.is_float())
    }
}

impl Type {
    pub const INDEX: Self = Self::Scalar(Element::Index);
    pub const BOOL: Self = Self::Scalar(Element::Of(ir::Type::BOOL));

    /// That of a scalar or a vector.
    pub fn element(&self) -> Option<Element> {
        match self {
            Self::Scalar(element) | Self::Vector(_, element) => Some(*element),
            _ => None,
        }
    }

    /// Empty unless this is a vector.
    pub fn shape(&self) -> &[u32] {
        match self {
            Self::Vector(shape, _) => shape,
            _ => &[],
        }
    }

    /// The shape without its last dimension, and the length of that. A scalar is one row of one lane.
    pub fn rows(&self) -> (&[u32], u32) {
        self.shape().split_last().map_or((&[], 1), |(&lanes, outer)| (outer, lanes))
    }

    pub fn with_element(&self, element: Element) -> Self {
        match self {
            Self::Vector(shape, _) => Self::Vector(shape.clone(), element),
            _ => Self::Scalar(element),
        }
    }
}

impl MemRef {
    pub fn dense(sizes: Vec<Extent>, element: Type) -> Self {
        let mut strides = vec![Some(1i64); sizes.len()];
        for outer in (1..sizes.len()).rev() {
            strides[outer - 1] =
                strides[outer].zip(sizes[outer]).and_then(|(stride, size)| stride.checked_mul(size));
        }
        Self { sizes, strides, offset: Some(0), is_dense: true, element }
    }

    pub fn rank(&self) -> usize {
        self.sizes.len()
    }

    /// The offset, the sizes and the strides: the order of a descriptor.
    pub fn extents(&self) -> impl Iterator<Item = Extent> {
        [&self.offset].into_iter().chain(&self.sizes).chain(&self.strides).copied()
    }

    /// How many elements it has, if that is static.
    pub fn count(&self) -> Option<u64> {
        self.sizes.iter().try_fold(1u64, |count, &size| Some(count.saturating_mul(size? as u64)))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index => formatter.write_str("index"),
            Self::Of(ty) => write!(formatter, "{ty}"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn dimensions(sizes: impl IntoIterator<Item = impl fmt::Display>) -> String {
            sizes.into_iter().map(|size| format!("{size}x")).collect()
        }
        let extent = |extent: &Extent| extent.map_or("?".to_owned(), |known| known.to_string());
        let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Scalar(element) => write!(formatter, "{element}"),
            Self::Vector(shape, element) => {
                write!(formatter, "vector<{}{element}>", dimensions(shape.iter()))
            }
            Self::Tensor(shape, element) => {
                write!(formatter, "tensor<{}{element}>", dimensions(shape.iter()))
            }
            Self::MemRef(memref) => {
                write!(
                    formatter,
                    "memref<{}{}",
                    dimensions(memref.sizes.iter().map(extent)),
                    memref.element
                )?;
                if !memref.is_dense {
                    let strides = memref.strides.iter().map(extent).collect::<Vec<_>>().join(", ");
                    write!(formatter, ", strided<[{strides}], offset: {}>", extent(&memref.offset))?;
                }
                formatter.write_str(">")
            }
            Self::Function(function) => {
                write!(formatter, "({}) -> ({})", list(&function.parameters), list(&function.results))
            }
            Self::Other(text) => formatter.write_str(text),
        }
    }
}
