isaform_macros::define!("./toy");

fn main() {}
