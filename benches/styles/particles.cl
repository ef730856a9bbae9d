// size: (256 * 1024,), None
// args: inout(f32, 7 * 256 * 1024), f32(0.01)
// bytes: 2 * 28 * 256 * 1024
typedef struct { float x, y, z, vx, vy, vz, mass; } Particle;

kernel void run(global Particle *particles, float step) {
    Particle p = particles[get_global_id(0)];
    p.vz -= step * 9.8f / (1 + p.mass);
    p.x += step * p.vx;
    p.y += step * p.vy;
    p.z += step * p.vz;
    if (p.z < 0) {
        p.z = -p.z;
        p.vz = -0.9f * p.vz;
    }
    particles[get_global_id(0)] = p;
}
