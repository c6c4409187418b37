isaform_macros::define!("./defs", only = ["dead_selector"]);

fn main() {}
