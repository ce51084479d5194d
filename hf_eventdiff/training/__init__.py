"""One Accelerate loop, and the recipes that use it."""
