isaform_macros::define!("./defs", only = ["same_bits"]);

fn main() {}
