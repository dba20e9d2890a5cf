"""What images show, judged from their vectors: wrong labels and off-topic images."""
