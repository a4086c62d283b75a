//! The four real boards: their drivers in rp2040js and Renode, and their register accesses in Unicorn.

mod bench;
mod building;
mod drivers;
mod renode;
mod traces;

const PICO: &str = "pico";
const F030: &str = "stm32f030";
const F407: &str = "stm32f4-discovery";
const RA6M5: &str = "ek-ra6m5";
const ALL: &[&str] = &[PICO, F030, F407, RA6M5];
