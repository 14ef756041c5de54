//! An accelerator's static addresses: one in each of two network zones, Amazon's or the customer's own.

use std::net::{Ipv4Addr, Ipv6Addr};

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::{
    Request,
    conversion::AddressType,
    errors::{error, invalid},
    state::State,
};
use crate::wire::Error;

/// Reserved for benchmarks, so that no address of the simulator's belongs to anyone.
const AMAZON: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 0), 15);

#[derive(Clone)]
pub struct Addresses {
    /// Amazon's addresses follow from it, so they are never reused and IPv6 always comes back the same.
    number: u16,
    brought: Vec<Ipv4Addr>,
}

impl Addresses {
    pub fn assign(serial: u64, wanted: &[String], state: &State, request: &Request<'_>) -> Result<Self, Error> {
        let number = u16::try_from(serial).map_err(|_| error("LimitExceeded", "The address pool is used up."))?;
        let mut addresses = Self { number, brought: Vec::new() };
        addresses.bring(wanted, state, request)?;
        Ok(addresses)
    }

    pub fn replace(&mut self, wanted: &[String], state: &State, request: &Request<'_>) -> Result<(), Error> {
        if self.brought.is_empty() {
            return Err(invalid("Only an accelerator that was created with a BYOIP address can change its addresses."));
        }
        // The address that Amazon added may be repeated beside the customer's own.
        let added = self.ipv4().into_iter().find(|address| AMAZON.contains(address)).map(|address| address.to_string());
        let mut wanted = wanted.to_vec();
        if wanted.len() == 2 && wanted.first() != wanted.last() {
            wanted.retain(|address| Some(address) != added.as_ref());
        }
        self.bring(&wanted, state, request)
    }

    pub fn describe(&self, address_type: AddressType) -> Vec<Value> {
        let set =
            |family, addresses| json!({ "IpFamily": family, "IpAddressFamily": family, "IpAddresses": addresses });
        let ipv6 = [0xa, 0xb].map(|zone| Ipv6Addr::new(0x2001, 0xdb8, zone, 0, 0, 0, 0, self.number));
        let mut sets = vec![set("IPv4", json!(self.ipv4()))];
        sets.extend((address_type == AddressType::DualStack).then(|| set("IPv6", json!(ipv6))));
        sets
    }

    fn ipv4(&self) -> [Ipv4Addr; 2] {
        let [high, low] = self.number.to_be_bytes();
        let in_zone = |zone: u8| self.brought.get(usize::from(zone)).copied();
        [0, 1].map(|zone| in_zone(zone).unwrap_or(Ipv4Addr::new(198, 18 + zone, high, low)))
    }

    fn bring(&mut self, wanted: &[String], state: &State, request: &Request<'_>) -> Result<(), Error> {
        if wanted.len() > 2 {
            return Err(invalid("IpAddresses takes at most two addresses."));
        }
        let (brought, ranges): (Vec<_>, Vec<_>) =
            wanted.iter().map(|text| in_brought_range(text, request)).collect::<Result<_, _>>()?;
        if matches!(ranges[..], [first, second] if first == second) {
            return Err(invalid("The two addresses must come from different address ranges."));
        }
        let others = state.accelerators.values().map(|other| &other.addresses).filter(|it| it.number != self.number);
        if let Some(taken) = others.flat_map(|other| &other.brought).find(|address| brought.contains(*address)) {
            return Err(invalid(format!("The address {taken} is in use by another accelerator.")));
        }
        self.brought = brought;
        Ok(())
    }
}

fn in_brought_range(text: &str, request: &Request<'_>) -> Result<(Ipv4Addr, Ipv4Net), Error> {
    let address: Ipv4Addr = text.parse().map_err(|_| invalid(format!("{text} is not an IPv4 address.")))?;
    let range = match &request.settings.aga.byoip_ranges {
        _ if AMAZON.contains(&address) => None,
        None => Ipv4Net::new(address, 24).ok().map(|range| range.trunc()),
        Some(ranges) => {
            ranges.iter().filter_map(|range| range.parse::<Ipv4Net>().ok()).find(|it| it.contains(&address))
        }
    };
    range.map(|range| (address, range)).ok_or_else(|| invalid(format!("{text} is not in one of your address pools.")))
}
