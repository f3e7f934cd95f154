//! `tex`, `tld4`, `suld` and `sust`.
//!
//! Only the object says how many texels a fetch reads and how large they are. So its first op is followed by an
//! ordinary access of each size that it may need, and `exec::texture` runs those as often as it must. The other
//! ops never run. They show the passes and the trace how the texels reach the result.

use super::access::{Address, Order};
use super::lowering::Lowering;
use crate::sim::lanes::{Reg, Value};
use crate::sim::program::{Action, Kind, Space};
use crate::sim::ptx::{Class, Operand, Type};
use crate::sim::texture::{Boundary, Fetch, Geometry, Level, TEXEL_BYTES, Use};

fn geometry(modifier: &str) -> Option<Geometry> {
    Some(match modifier {
        "1d" => Geometry::Line,
        "2d" => Geometry::Plane,
        "3d" => Geometry::Volume,
        "a1d" => Geometry::Lines,
        "a2d" => Geometry::Planes,
        "cube" => Geometry::Cube,
        "acube" => Geometry::Cubes,
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    /// The two rows of the object, three coordinates and the layer.
    fn place(&mut self, operand: usize, geometry: Geometry, ty: Type) -> Option<Vec<Reg>> {
        let Operand::Address(inner) = self.operands.get(operand)? else { return None };
        let Operand::List(items) = &**inner else { return None };
        let (object, rest) = items.split_first()?;
        let (layer, coordinates) = rest.split_at_checked(geometry.is_layered().into())?;
        let mut rows = self.value(object, Type::U64)?.to_vec();
        for coordinate in coordinates.get(..geometry.coordinates())? {
            rows.push(self.value(coordinate, ty)?[0]);
        }
        rows.resize(5, Reg::ZERO);
        rows.push(layer.first().map_or(Some([Reg::ZERO; 2]), |layer| self.value(layer, Type::U32))?[0]);
        Some(rows)
    }

    /// Emits the first op, whose targets are an address and the row that stands for all that the result comes from.
    fn lead(&mut self, geometry: Geometry, usage: Use, sources: &[Reg]) -> (Address, Reg) {
        let (base, link) = (self.temporary(Type::U64), self.temporary(Type::U32)[0]);
        self.push(Kind::Texture(Fetch { geometry, usage }), &[base[0], base[1], link], sources);
        (Address { space: Space::Global, base, displacement: 0 }, link)
    }

    fn texel_access(&mut self, action: Action, address: &Address, shape: (Type, usize), rows: &[Reg]) -> Option<()> {
        self.load_or_store(action, (address, Order::default()), shape, rows)?;
        self.linker.program.sites.last_mut().map(|site| site.is_texel = true)
    }

    fn load_texel(&mut self, address: &Address, link: Reg, (ty, count): (Type, usize)) -> Option<()> {
        let rows = self.fresh_rows(count * ty.bits.div_ceil(32) as usize);
        self.texel_access(Action::Load, address, (ty, count), &rows)?;
        self.push(Kind::Link, &[link], &[&[link], &rows[..]].concat());
        Some(())
    }

    fn results(&mut self, ty: Type) -> Option<Vec<Reg>> {
        let targets: Vec<Value> = self.items(0)?.iter().map(|it| self.destination(it, ty)).collect::<Option<_>>()?;
        let rows = targets.iter().flat_map(|value| &value[..ty.bits.div_ceil(32) as usize]);
        Some(Vec::from_iter(rows.copied())).filter(|rows| rows.len() <= 4)
    }

    pub fn tex(&mut self) -> Option<()> {
        let (geometry, coordinate) = (self.modifiers.take_with(geometry)?, self.modifiers.ty(1)?);
        (self.modifiers.take("v4") && self.modifiers.ty(0)?.bits == 32).then_some(())?;
        let mut sources = self.place(1, geometry, coordinate)?;
        let (level, operands) = match self.modifiers.one_of(&["base", "level", "grad"]) {
            Some("level") => (Level::Given, 3),
            Some("grad") => (Level::FromGradients, 4),
            _ => (Level::Given, 2),
        };
        // More operands would be offsets or a depth to compare with.
        (self.operands.len() == operands).then_some(())?;
        if operands == 3 {
            sources.push(self.source(2, coordinate)?[0]);
        }
        let usage = match self.modifiers.name {
            "tld4" => Use::Gather { channel: "rgba".find(self.modifiers.one_of(&["r", "g", "b", "a"])?)? as u8 },
            _ if coordinate.is_float() => Use::Sample(level),
            _ if operands == 2 && !matches!(geometry, Geometry::Cube | Geometry::Cubes) => Use::Index,
            _ => return None,
        };
        let (address, link) = self.lead(geometry, usage, &sources);
        for bytes in TEXEL_BYTES {
            self.load_texel(&address, link, (Type::new(Class::Bits, 8 * bytes.min(4)), bytes.div_ceil(4) as usize))?;
        }
        let results = self.results(Type::U32).filter(|rows| rows.len() == 4)?;
        self.push(Kind::Link, &results, &[link]);
        Some(())
    }

    pub fn surface(&mut self) -> Option<()> {
        let (geometry, ty, writes) =
            (self.modifiers.take_with(geometry)?, self.modifiers.ty(0)?, self.modifiers.name == "sust");
        let boundary = match self.modifiers.one_of(&["trap", "clamp", "zero"])? {
            "trap" => Boundary::Trap,
            "clamp" => Boundary::Clamp,
            _ => Boundary::Zero,
        };
        self.modifiers.take("b").then_some(())?;
        self.modifiers.one_of(&["v2", "v4"]);
        self.modifiers.ignore_hints();
        let (sources, count) = (self.place((!writes).into(), geometry, Type::U32)?, self.items(writes.into())?.len());
        let usage = Use::Surface { bytes: u8::try_from(ty.bytes() as usize * count).ok()?, boundary, writes };
        if writes {
            let values = self.fragment(1, ty)?;
            let (address, _) = self.lead(geometry, usage, &sources);
            return self.texel_access(Action::Store, &address, (ty, count), &values);
        }
        let (results, (address, link)) = (self.results(ty)?, self.lead(geometry, usage, &sources));
        self.load_texel(&address, link, (ty, count))?;
        self.push(Kind::Link, &results, &[link]);
        Some(())
    }
}
