from bitboard2048._util.files import unfenced as unfenced
