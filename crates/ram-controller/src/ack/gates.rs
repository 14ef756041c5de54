//! ACK's feature gates.

use hawser_core::{Problem, accounts::RoleGates, controls::Annotations, parse_pairs, parse_switch, text};

use super::{ADOPTION_POLICY, IGNORE_FIELD_DRIFT, READ_ONLY};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]

pub struct Gates {
    pub adoption: bool,
    pub read_only: bool,
    pub ignore_drift: bool,
    pub roles: RoleGates,
}

impl Default for Gates {
    fn default() -> Self {
        Self { adoption: true, read_only: true, ignore_drift: true, roles: RoleGates::default() }
    }
}

impl Gates {
    /// Reads `Name=true,Other=false`.
    pub fn parse(list: &str) -> Result<Self, String> {
        let mut gates = Self::default();
        let mut named = vec![
            ("ResourceAdoption", &mut gates.adoption),
            ("ReadOnlyResources", &mut gates.read_only),
            ("IgnoreFieldDrift", &mut gates.ignore_drift),
        ];
        named.extend(gates.roles.named());
        let choices = text::join(named.iter().map(|(name, _)| name), ", ");
        for (name, value) in parse_pairs(list)? {
            let quoted = text::quote(name);
            let gate = named.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name));
            match (gate, parse_switch(value).map_err(|fix| format!("{quoted}: {fix}"))?) {
                (Some((_, gate)), is_on) => **gate = is_on,
                // ACK's chart passes every gate that its release has.
                (None, false) => {}
                (None, true) => return Err(format!("{quoted} names no gate; choose from {choices}")),
            }
        }
        Ok(gates)
    }

    /// ACK ignores an annotation whose gate is off. That would create what was to be adopted, and
    /// change what was only to be watched or was to be left alone.
    pub fn admit(self, object: &Annotations) -> Result<(), Problem> {
        let refuse = |key, gate| {
            Err(Problem::not_allowed(&format!("annotation {key}"), &format!("--feature-gates={gate}=true")))
        };
        if !self.read_only && super::is_read_only(object)? {
            return refuse(READ_ONLY, "ReadOnlyResources");
        }
        if !self.adoption && super::adoption_policy(object)?.is_some() {
            return refuse(ADOPTION_POLICY, "ResourceAdoption");
        }
        if !self.ignore_drift && text::given(object.get(IGNORE_FIELD_DRIFT)).is_some() {
            return refuse(IGNORE_FIELD_DRIFT, "IgnoreFieldDrift");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use properties::Parser;

    use super::*;

    #[test]
    fn gates_are_read_as_people_type_them() {
        assert_eq!(Gates::parse(""), Ok(Gates::default()));
        assert_eq!(Gates::parse("OfALaterRelease=false"), Ok(Gates::default()));
        let expected =
            Gates { roles: RoleGates { team_maps: true, ..RoleGates::default() }, adoption: false, ..Gates::default() };
        assert_eq!(Gates::parse("teamlevelcarm = True, ResourceAdoption=false,\n"), Ok(expected));
        for (typed, fix) in
            [("TeamCARM=true", "choose from"), ("TeamLevelCARM", "KEY=VALUE"), ("TeamLevelCARM=y", "use true")]
        {
            assert!(Gates::parse(typed).unwrap_err().contains(fix), "{typed}");
        }
    }

    #[test]
    fn gates_keep_the_laws_of_a_parser() {
        let printed =
            |gates: Gates| format!("ResourceAdoption={},TeamLevelCARM={}", gates.adoption, gates.roles.team_maps);
        let form = "ResourceAdoption=(true|false),TeamLevelCARM=(true|false)";
        Parser::of(form, |list| Gates::parse(list).map(printed))
            .round_trips()
            .ignores_padding_around(",=")
            .ignores_case()
            .withstands_damage(form, &["choose from", "KEY=VALUE", "use true or false"]);
    }
}
