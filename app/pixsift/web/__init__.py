"""What the pages and the API share: sign-in, guards, errors and image delivery."""
