isaform_macros::define!("./heirs");

fn main() {}
