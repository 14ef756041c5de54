//! The benchmark's flags. xtask reads them too, to refuse a mistake at once and to build only what is needed.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Debug, Parser)]
#[command(bin_name = "cargo xtask bench")]
pub struct Options {
    /// Which work to measure [default: all]
    #[arg(ignore_case = true)]
    work: Vec<Work>,
    /// Measure only this controller [default: all; with --controller-command the one that it names, else ram]
    #[arg(long, value_name = "NAME", ignore_case = true)]
    controller: Option<Controller>,
    /// Measure this program in the controller's place. It is run by sh, as a cluster administrator
    #[arg(long, value_name = "COMMAND", value_parser = parse_command)]
    pub controller_command: Option<String>,
    /// Divide every size by N, for a quick look
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u8).range(1..=100))]
    pub shrink: u8,
    /// Also write the table to FILE, as a list of {name, figure, target, met}
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Work {
    /// Each controller with one object and nothing to do
    Idle,
    /// From applying one object to the first cloud write
    Latency,
    /// 10,000 shares: from nothing, at rest, drifting, and failing
    Shares,
    /// 1,000 Ingresses among 1,000 nodes and 10,000 Secrets
    Ingresses,
    /// 1,000 routes on 10 Gateways
    Gateways,
    /// A zonal shift among 5,000 nodes
    Shift,
    /// A rehearsal of a zonal shift among 50,000 pods
    Rehearsal,
    /// A cloud that allows 10 calls a second
    Throttled,
    /// 100 and 1,000 accelerators from nothing, and 200 in a cloud that allows 15 calls a second
    Accelerators,
    /// A resync of 3,000 shares that were taken over from ACK
    Inherited,
    /// A route change among 500 faulty Ingresses, just after a restart
    Faulty,
    /// Shares in 200 regions that come and go
    Scopes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Controller {
    #[value(alias = "ram-controller")]
    Ram,
    #[value(alias = "aga-controller")]
    Aga,
    #[value(alias = "zonalshift-controller")]
    Zonalshift,
    #[value(aliases = ["alb-ingress", "alb-ingress-controller"])]
    Alb,
}

impl Controller {
    pub fn binary(self) -> &'static str {
        match self {
            Self::Ram => "ram-controller",
            Self::Aga => "aga-controller",
            Self::Zonalshift => "zonalshift-controller",
            Self::Alb => "alb-ingress-controller",
        }
    }
}

impl Work {
    fn is_for(self, controller: Controller) -> bool {
        match self {
            Self::Idle | Self::Latency => true,
            Self::Accelerators => controller == Controller::Aga,
            Self::Shares | Self::Throttled | Self::Inherited | Self::Scopes => controller == Controller::Ram,
            Self::Ingresses | Self::Gateways | Self::Faulty => controller == Controller::Alb,
            Self::Shift | Self::Rehearsal => controller == Controller::Zonalshift,
        }
    }
}

impl Options {
    /// Each piece of work to do, with the controllers that do it.
    pub fn agenda(&self) -> anyhow::Result<Vec<(Work, Vec<Controller>)>> {
        let controllers = || Controller::value_variants().iter().copied();
        let named_in = |command: &str| controllers().find(|one| command.contains(one.binary()));
        let replaced = self.controller_command.as_deref().map(|command| named_in(command).unwrap_or(Controller::Ram));
        let only = self.controller.or(replaced);

        let asked = Work::value_variants().iter().filter(|work| self.work.is_empty() || self.work.contains(work));
        let takes_part = |work: Work, one| work.is_for(one) && only.is_none_or(|only| only == one);
        let agenda: Vec<(Work, Vec<Controller>)> = asked
            .map(|work| (*work, controllers().filter(|one| takes_part(*work, *one)).collect::<Vec<_>>()))
            .filter(|(_, controllers)| !controllers.is_empty())
            .collect();
        anyhow::ensure!(!agenda.is_empty(), "that work is another controller's; name it with --controller");
        Ok(agenda)
    }
}

fn parse_command(command: &str) -> Result<String, &'static str> {
    if command.trim().is_empty() { Err("name a program") } else { Ok(command.to_owned()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agenda(arguments: &str) -> anyhow::Result<Vec<(Work, Vec<Controller>)>> {
        Options::parse_from(format!("bench {arguments}").split_whitespace()).agenda()
    }

    #[test]
    fn an_upstream_controller_gets_only_the_work_of_the_controller_that_it_replaces() {
        use {Controller::*, Work::*};
        assert_eq!(agenda("").unwrap().len(), 12);
        assert_eq!(agenda("shift shares --controller-command=ack").unwrap(), [(Shares, vec![Ram])]);
        assert_eq!(agenda("idle --controller-command=old/aga-controller").unwrap(), [(Idle, vec![Aga])]);
        assert_eq!(agenda("ingresses --controller-command=x --controller=alb").unwrap(), [(Ingresses, vec![Alb])]);
        assert!(agenda("ingresses --controller-command=x").is_err());
    }
}
