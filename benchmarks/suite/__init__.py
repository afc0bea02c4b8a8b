"""The suite by which every change to the recipe is judged."""
