"""Object storage and the Hugging Face Hub, through obstore. It is loaded only for a URL."""
