"""The drop-in commands for gapcheck and memory-gardener. Nothing else imports them."""
