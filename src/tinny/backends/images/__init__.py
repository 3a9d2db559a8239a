"""Build images from recipes, and keep track of them. `tinny.backends.image_build` is the way in."""
