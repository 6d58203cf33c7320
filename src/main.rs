fn main() -> std::process::ExitCode {
    dunnage::main()
}
