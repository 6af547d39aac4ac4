"""`python -m bitboard2048`."""

from bitboard2048.cli import main

if __name__ == "__main__":
    main()
