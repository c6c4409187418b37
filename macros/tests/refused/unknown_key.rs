isaform_macros::define!("./defs", only = ["unknown_key"]);

fn main() {}
