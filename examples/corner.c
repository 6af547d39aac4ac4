/* An agent in C, for any grid: the first legal move of down, left, right and up.

     cc -O2 -o corner examples/corner.c
     bitboard2048 evaluate exec:./corner */

#include <stdio.h>
#include <string.h>

static int rows, cols;
static double tiles[64][64]; /* face values can outgrow any integer */

/* Whether some tile can go one step in this direction. */
static int legal(int down, int right) {
    for (int row = 0; row < rows; row++)
        for (int col = 0; col < cols; col++) {
            int r = row + down, c = col + right;
            if (!tiles[row][col] || r < 0 || r >= rows || c < 0 || c >= cols) continue;
            if (!tiles[r][c] || tiles[r][c] == tiles[row][col]) return 1;
        }
    return 0;
}

int main(void) {
    char word[8];
    while (scanf("%7s", word) == 1) {
        if (strcmp(word, "new") == 0) {
            if (scanf("%d %d %*s %*s", &rows, &cols) != 2) return 1;
            continue;
        }
        for (int cell = 0; cell < rows * cols; cell++)
            if (scanf("%lf", &tiles[cell / cols][cell % cols]) != 1) return 1;
        puts(legal(1, 0) ? "down" : legal(0, -1) ? "left" : legal(0, 1) ? "right" : "up");
        fflush(stdout); /* or the answer stays in the buffer */
    }
    return 0;
}
