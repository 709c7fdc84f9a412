"""The Open Inference Protocol, in its REST form."""
