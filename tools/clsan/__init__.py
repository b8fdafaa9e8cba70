"""The `clsan` command: runs programs under libclsan.so and reports on its logs."""
