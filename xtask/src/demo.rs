//! `demo`: each controller's main job, told through the commands that a user would type.

mod aga;
mod alb;
mod ram;
mod zonalshift;

use harness::paths;

use crate::stack::Stack;

pub fn run(only: Option<&str>) -> anyhow::Result<()> {
    let stack = Stack::start()?;
    for controller in paths::CONTROLLERS.iter().filter(|name| only.is_none_or(|only| only == **name)) {
        match *controller {
            "ram-controller" => ram::tell(&stack)?,
            "aga-controller" => aga::tell(&stack)?,
            "alb-ingress-controller" => alb::tell(&stack)?,
            "zonalshift-controller" => zonalshift::tell(&stack)?,
            _ => println!("\n{controller} has no demo."),
        }
    }
    drop(stack);
    println!("\nEvery check passed, and the stack is stopped. `cargo xtask up` starts one to play with.");
    Ok(())
}
