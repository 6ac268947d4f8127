"""What the tests share: a closed network, a scratch tendle, and the programs that it runs."""
