"""A small software rasteriser for `recipes.heads`: textured triangles in a z-buffer, seen along the z axis."""

import numpy as np
from numba import njit

# What a pixel of the canvas holds.
COLOUR, NORMAL, DEPTH = slice(0, 3), slice(3, 6), 6
EMPTY = -1e6


def new_canvas(size: int) -> np.ndarray:
    """Return an empty (size, size, 7) canvas."""
    canvas = np.zeros((size, size, 7), np.float32)
    canvas[..., DEPTH] = EMPTY
    return canvas


@njit(cache=True, nogil=True)
def vertex_normals(vertices, triangles):
    """Return the (n, 3) unit normal at each vertex, as the mean of its triangles' normals weighted by area."""
    normals = np.zeros_like(vertices)
    for a, b, c in triangles:
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            area = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            area -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, axis] += area
            normals[b, axis] += area
            normals[c, axis] += area
    for normal in normals:
        normal /= np.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2) + np.float32(1e-12)
    return normals


@njit(cache=True, nogil=True, fastmath=True)
def draw(canvas, screen, normals, tints, triangles, corner_uvs, texture, is_hair):
    """Draw triangles whose vertices are at `screen` (column, row, nearness), coloured `texture` times `tints`.

    Hair is blended into the colour of what lies behind it; anything else is opaque wherever its texture mostly is.
    """
    size, texels = len(canvas), len(texture) - 1
    texel = np.empty(4, np.float32)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle]
        ax, ay, bx, by, cx, cy = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1], screen[c, 0], screen[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area == 0:
            continue
        uv = corner_uvs[triangle]
        for y in range(max(int(np.ceil(min(ay, by, cy))), 0), min(int(max(ay, by, cy)) + 1, size)):
            for x in range(max(int(np.ceil(min(ax, bx, cx))), 0), min(int(max(ax, bx, cx)) + 1, size)):
                wb = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                wc = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                wa = 1 - wb - wc
                depth = wa * screen[a, 2] + wb * screen[b, 2] + wc * screen[c, 2]
                if min(wa, wb, wc) < -1e-4 or depth < canvas[y, x, DEPTH]:
                    continue
                u = min(max(wa * uv[0, 0] + wb * uv[1, 0] + wc * uv[2, 0], 0) * texels, texels - 1e-3)
                v = min(max(1 - wa * uv[0, 1] - wb * uv[1, 1] - wc * uv[2, 1], 0) * texels, texels - 1e-3)
                column, row = int(u), int(v)
                u, v = u - column, v - row
                for k in range(4):
                    above = (1 - u) * texture[row, column, k] + u * texture[row, column + 1, k]
                    below = (1 - u) * texture[row + 1, column, k] + u * texture[row + 1, column + 1, k]
                    texel[k] = ((1 - v) * above + v * below) / 255
                if not is_hair and texel[3] < 0.5:
                    continue
                opacity = texel[3] if is_hair else 1
                for k in range(3):
                    colour = texel[k] * (wa * tints[a, k] + wb * tints[b, k] + wc * tints[c, k])
                    canvas[y, x, k] += opacity * (colour - canvas[y, x, k])
                if not is_hair:
                    for k in range(3):
                        canvas[y, x, 3 + k] = wa * normals[a, k] + wb * normals[b, k] + wc * normals[c, k]
                    canvas[y, x, DEPTH] = depth


@njit(cache=True, nogil=True, fastmath=True)
def shade(picture, canvas, hollow, light, ambient, gloss):
    """Light the canvas onto `picture`, in place. `hollow` (0 to 1) is how much light each pixel loses to its crease."""
    halfway = light + np.array([0, 0, 1], np.float32)
    halfway /= np.sqrt((halfway**2).sum())
    for y in range(len(canvas)):
        for x in range(len(canvas)):
            if canvas[y, x, DEPTH] > EMPTY:
                nx, ny, nz = canvas[y, x, 3], canvas[y, x, 4], canvas[y, x, 5]
                length = np.sqrt(nx * nx + ny * ny + nz * nz) + 1e-6
                direct = max(nx * light[0] + ny * light[1] + nz * light[2], 0) / length
                shine = gloss * (max(nx * halfway[0] + ny * halfway[1] + nz * halfway[2], 0) / length) ** 24
                lit = ambient * (0.7 + 0.2 * nz + 0.15 * ny) + (1 - ambient) * direct
                for k in range(3):
                    picture[y, x, k] = (canvas[y, x, k] * lit + shine) * (1 - hollow[y, x])
