isaform_macros::define!("./malformed");

fn main() {}
