"""Number types, and the one definition of element-wise arithmetic and of conversion."""
