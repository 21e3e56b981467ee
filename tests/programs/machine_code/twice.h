static float twice(float x) {
    return x + sqrt(x); /* twice */
}
